# What the library links. The installed package's config file includes this too.
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json filesystem url)
set(CORDON_BOOST_LIBRARIES Boost::json Boost::filesystem Boost::url)
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
  list(APPEND CORDON_BOOST_LIBRARIES Boost::process)
endif()
find_package(spdlog CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cordon_sodium REQUIRED QUIET IMPORTED_TARGET libsodium)

# yaml-cpp 0.7 has no namespace.
set(CORDON_YAML_LIBRARY yaml-cpp)
if(TARGET yaml-cpp::yaml-cpp)
  set(CORDON_YAML_LIBRARY yaml-cpp::yaml-cpp)
endif()

# pugixml::pugixml only points to one of these, which has a file.
foreach(target pugixml::static pugixml::shared pugixml)
  if(TARGET ${target} AND NOT CORDON_XML_LIBRARY)
    set(CORDON_XML_LIBRARY ${target})
  endif()
endforeach()
