# The supervisor is static, so that it needs nothing from the image.
pkg_check_modules(cordon_seccomp REQUIRED QUIET libseccomp)
find_library(CORDON_STATIC_SECCOMP libseccomp.a HINTS ${cordon_seccomp_LIBRARY_DIRS} REQUIRED)
find_library(CORDON_STATIC_SODIUM libsodium.a HINTS ${cordon_sodium_LIBRARY_DIRS} REQUIRED)
add_executable(cordon_supervisor base/text/glob.cpp)
cordon_add_unit(cordon_supervisor protocol base/os)
cordon_add_unit(cordon_supervisor supervisor)
cordon_configure(cordon_supervisor)
target_link_libraries(cordon_supervisor PRIVATE Boost::headers)
target_include_directories(cordon_supervisor SYSTEM PRIVATE ${cordon_seccomp_INCLUDE_DIRS}
                           ${cordon_sodium_INCLUDE_DIRS})
target_link_libraries(cordon_supervisor PRIVATE ${CORDON_STATIC_SECCOMP} ${CORDON_STATIC_SODIUM})
# ASan cannot be linked statically. Such a supervisor serves the tests that need no container.
if(NOT CORDON_SANITIZE MATCHES address)
  target_compile_options(cordon_supervisor PRIVATE -O2 -g0)
  target_link_options(cordon_supervisor PRIVATE -static -s LINKER:--gc-sections)
endif()

# These two have no C library, and so none of what instrumented code would call.
set(bare_options -Os -Wall -Wextra $<$<BOOL:${CORDON_WERROR}>:-Werror> -fno-lto -fno-stack-protector
                 -fno-sanitize=all -fno-profile-arcs -fno-exceptions -fno-asynchronous-unwind-tables)
add_executable(cordon_loader supervisor/loader/main.cpp)
target_compile_features(cordon_loader PRIVATE cxx_std_20)
target_compile_options(cordon_loader PRIVATE ${bare_options})
target_link_options(cordon_loader PRIVATE -static -nostdlib -s LINKER:-z,noseparate-code)

add_library(cordon_preload MODULE supervisor/preload/socket.cpp)
target_compile_features(cordon_preload PRIVATE cxx_std_20)
target_compile_options(cordon_preload PRIVATE ${bare_options})
target_link_options(cordon_preload PRIVATE -nostdlib -s LINKER:-z,noseparate-code)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_supervisor.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DSUPERVISOR=$<TARGET_FILE:cordon_supervisor>
          -DLOADER=$<TARGET_FILE:cordon_loader> -DPRELOAD=$<TARGET_FILE:cordon_preload>
          -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake
  DEPENDS cordon_supervisor cordon_loader cordon_preload ${PROJECT_SOURCE_DIR}/scripts/cmake/embed.cmake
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
cordon_add_unit(cordon protocol base/os)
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
target_link_options(cordon_cli PRIVATE LINKER:--gc-sections LINKER:--as-needed)
if(CORDON_STATIC AND NOT CORDON_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/scripts/cmake/static-executable.cmake)
  cordon_link_statically(cordon_cli)
endif()
