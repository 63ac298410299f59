# This machine's CPU comes first.
set(supervisors ${CORDON_SUPERVISORS})
list(FILTER supervisors INCLUDE REGEX "/${CORDON_CPU}$")
if(NOT APPLE)
  include(${PROJECT_SOURCE_DIR}/scripts/cmake/supervisor.cmake)
  set(built cordon_supervisor cordon_loader cordon_preload)
  set(supervisors ${own_supervisor})
endif()
set(others ${CORDON_SUPERVISORS})
list(FILTER others EXCLUDE REGEX "/${CORDON_CPU}$")
list(APPEND supervisors ${others})
if(NOT supervisors)
  message(FATAL_ERROR "Only Linux builds a supervisor. Name one with CORDON_SUPERVISORS.")
endif()

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_supervisor.cpp)
list(TRANSFORM CORDON_SUPERVISORS APPEND /supervisor OUTPUT_VARIABLE given)
list(REMOVE_ITEM given ${own_supervisor}/supervisor)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFOLDERS=${supervisors}" -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake
  DEPENDS ${built} ${given} ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake
  VERBATIM)
set_source_files_properties(${embedded} PROPERTIES COMPILE_OPTIONS -fno-lto)

# The library carries these texts, so that it needs no file next to it.
file(GLOB carried CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/docs/schemas/*.json ${PROJECT_SOURCE_DIR}/src/ecosystems/*/*.cjs
     ${PROJECT_SOURCE_DIR}/src/verify/hooks/*.*)
set(cases "")
foreach(path IN LISTS carried)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  string(APPEND cases "  if (path == \"${path}\") return R\"text(${text})text\";\n")
endforeach()
file(CONFIGURE OUTPUT embedded_text.cpp @ONLY CONTENT [[
#include "base/text/embedded.hpp"

std::string_view cordon::embedded_text(std::string_view path) {
@cases@  return {};
}
]])

add_library(cordon STATIC ${embedded} ${CMAKE_CURRENT_BINARY_DIR}/embedded_text.cpp)
if(APPLE)
  set(system base/os/darwin base/os/portable)
elseif(CORDON_PORTABLE)
  set(system base/os/linux base/os/portable)
else()
  set(system base/os/linux base/os/linux_fast)
endif()
cordon_add_unit(cordon protocol base/os/posix ${system})
cordon_add_unit(cordon sandbox backend workspace base/model base/text git policy)
cordon_add_unit(cordon verify check mcp serve)
cordon_add_unit(cordon background api changes checkpoints)
cordon_add_unit(cordon environment preflight services store)
cordon_add_unit(cordon ecosystems importers project)
# These hold Boost, OpenSSL, spdlog and the parsers, which stay out of the other units.
cordon_add_unit(cordon gateway)
cordon_add_unit(cordon base/host)
cordon_add_unit(cordon base/document)
add_library(cordon::cordon ALIAS cordon)
cordon_configure(cordon)
set_target_properties(cordon PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(cordon PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:include>)
target_link_libraries(cordon PRIVATE ${CORDON_BOOST_LIBRARIES} ${CORDON_YAML_LIBRARY} ${CORDON_XML_LIBRARY}
                                     LibArchive::LibArchive spdlog::spdlog_header_only PkgConfig::cordon_sodium
                                     PkgConfig::cordon_utf8proc
                                     OpenSSL::SSL OpenSSL::Crypto ZLIB::ZLIB Threads::Threads)
target_compile_definitions(cordon PRIVATE FMT_HEADER_ONLY)
# From its headers alone, since distributions have no archive of it for the static executable.
find_package(tomlplusplus CONFIG REQUIRED)
target_include_directories(cordon SYSTEM PRIVATE
                           $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(cordon PRIVATE TOML_HEADER_ONLY=1 TOML_ENABLE_FORMATTERS=0)

find_package(cxxopts CONFIG REQUIRED)
add_executable(cordon_cli)
cordon_add_unit(cordon_cli cli)
cordon_configure(cordon_cli)
set_target_properties(cordon_cli PROPERTIES OUTPUT_NAME cordon
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(cordon_cli PRIVATE cordon cxxopts::cxxopts Boost::headers)
if(APPLE)
  target_link_options(cordon_cli PRIVATE LINKER:-dead_strip)
else()
  target_link_options(cordon_cli PRIVATE LINKER:--gc-sections LINKER:--as-needed)
endif()
if(CORDON_STATIC AND NOT CORDON_SANITIZE AND NOT APPLE)
  include(${PROJECT_SOURCE_DIR}/scripts/cmake/static-executable.cmake)
  cordon_link_statically(cordon_cli)
endif()
