# Links the archive of each library into the executable, if all of them have one. Loading shared
# libraries would otherwise be half of the time of `cordon run --in`, and the package would fit only
# the release of the distribution that built it.
function(cordon_link_statically target)
  set(libraries ${cordon_sodium_LINK_LIBRARIES} ${LibArchive_LIBRARIES} ${OPENSSL_SSL_LIBRARY}
                ${OPENSSL_CRYPTO_LIBRARY} ${ZLIB_LIBRARIES})
  foreach(imported IN LISTS CORDON_BOOST_LIBRARIES CORDON_YAML_LIBRARY CORDON_XML_LIBRARY)
    get_target_property(location ${imported} LOCATION)
    list(APPEND libraries ${location})
  endforeach()
  list(TRANSFORM libraries REPLACE "\\.so[.0-9]*$" ".a")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
                  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(archive IN LISTS libraries runtime)
    if(NOT EXISTS ${archive})
      message(STATUS "There is no ${archive}, so cordon will use shared libraries")
      return()
    endif()
  endforeach()
  # They come before the shared ones, which --as-needed then leaves out.
  target_link_libraries(${target} PRIVATE ${libraries})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
endfunction()
