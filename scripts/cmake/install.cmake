# What `cmake --install` puts in place, and the .deb and .tar.gz that CPack makes of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS cordon_cli)
install(TARGETS cordon EXPORT cordon-targets)
install(DIRECTORY include/cordon TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cordon)
install(EXPORT cordon-targets NAMESPACE cordon:: DESTINATION ${package_folder})
write_basic_package_version_file(cordon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES scripts/cmake/cordon-config.cmake scripts/cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/cordon-config-version.cmake
        DESTINATION ${package_folder})

# The executable writes these from the same tables as its --help.
function(cordon_install_manual kind name destination)
  set(file ${PROJECT_BINARY_DIR}/manual/${name})
  add_custom_command(OUTPUT ${file} COMMAND cordon_cli internal-manual ${kind} > ${file}
                     DEPENDS cordon_cli VERBATIM)
  add_custom_target(cordon_manual_${kind} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
cordon_install_manual(man cordon.1 ${CMAKE_INSTALL_MANDIR}/man1)
cordon_install_manual(bash cordon ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in site-functions only below /usr/local.
cordon_install_manual(zsh _cordon ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${PROJECT_BINARY_DIR}/manual/_cordon
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

install(DIRECTORY docs/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/cordon)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Cordon project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(NOT CORDON_STATIC_LIBC)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CORDON_CPU})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "podman | docker.io | docker-ce")
include(CPack)
