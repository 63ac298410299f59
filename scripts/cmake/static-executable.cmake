# Links the archive of each library into the executable, if all of them have one. Loading shared
# libraries would otherwise be half of the time of `cordon run --in`, and the package would fit only
# the release of the distribution that built it.
function(cordon_link_statically target)
  set(libraries ${cordon_sodium_LINK_LIBRARIES} ${LibArchive_LIBRARIES} ${OPENSSL_SSL_LIBRARY}
                ${OPENSSL_CRYPTO_LIBRARY} ${ZLIB_LIBRARIES} ${cordon_utf8proc_LINK_LIBRARIES})
  foreach(imported IN LISTS CORDON_BOOST_LIBRARIES CORDON_YAML_LIBRARY CORDON_XML_LIBRARY)
    get_target_property(location ${imported} LOCATION)
    list(APPEND libraries ${location})
  endforeach()
  list(TRANSFORM libraries REPLACE "\\.so[.0-9]*$" ".a")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
                  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(archive IN LISTS libraries runtime)
    if(NOT EXISTS ${archive} AND CORDON_STATIC_LIBC)
      message(FATAL_ERROR "CORDON_STATIC_LIBC needs ${archive}")
    elseif(NOT EXISTS ${archive})
      message(STATUS "There is no ${archive}, so cordon will use shared libraries")
      return()
    endif()
  endforeach()
  if(CORDON_STATIC_LIBC)
    # The library's own target would bring the shared ones, which such a link refuses.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                          LINK_LIBRARIES "$<TARGET_FILE:cordon>;cxxopts::cxxopts;Boost::headers")
    add_dependencies(${target} cordon)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(${target} PRIVATE CORDON_STATIC_LIBC)
    target_link_options(${target} PRIVATE -static-pie)
  else()
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  # They come before the shared ones, which --as-needed then leaves out.
  target_link_libraries(${target} PRIVATE ${libraries})
endfunction()
