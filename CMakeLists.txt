cmake_minimum_required(VERSION 3.22)
project(cordon VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Runs unvetted commands in throwaway, hardened containers")

if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Darwin)$")
  message(FATAL_ERROR "Cordon builds on Linux and macOS only.")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(CORDON_CPU amd64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(CORDON_CPU arm64)
else()
  message(FATAL_ERROR "The supervisor's seccomp rules are written for x86-64 and arm64.")
endif()

option(CORDON_BUILD_TESTS "Build the tests" OFF)
option(CORDON_INSTALL "Make the install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(CORDON_STATIC "Link all but the C library into the executable, where that is possible" ON)
option(CORDON_STATIC_LIBC "Link the C library into it too, so that it runs on any Linux" OFF)
option(CORDON_PORTABLE "Use the code that macOS does in place of Linux's own calls, to test it" OFF)
set(CORDON_SUPERVISORS "" CACHE STRING "Folders supervisors/CPU of other builds, to carry as well")
option(CORDON_UNITY "Compile the sources in a few large units" ON)
option(CORDON_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(CORDON_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(scripts/cmake/dependencies.cmake)

# The flags of every target of this project.
function(cordon_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE CORDON_VERSION="${PROJECT_VERSION}")
  # Structs are set by name, and a member that is left out keeps its closed default.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                         -Wno-missing-field-initializers -fstack-protector-strong
                         -ffunction-sections -fdata-sections $<$<BOOL:${CORDON_WERROR}>:-Werror>)
  # GCC 12 reports overlapping copies inside std::string that cannot happen (its bug 105329).
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  # Before version 20, libc++ has std::jthread only as an experiment.
  if(APPLE)
    target_compile_definitions(${target} PUBLIC _LIBCPP_ENABLE_EXPERIMENTAL)
  endif()
  if(CORDON_SANITIZE AND (NOT target STREQUAL "cordon_supervisor" OR CORDON_SANITIZE MATCHES address))
    target_compile_options(${target} PRIVATE -fsanitize=${CORDON_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${CORDON_SANITIZE})
  endif()
endfunction()

# Adds the sources of the folders, as one unit of a unity build. Most of a file's compile time goes
# to the standard library's headers and templates, which a unit pays for once.
function(cordon_add_unit target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/supervisor/(loader|preload)/")
  target_sources(${target} PRIVATE ${sources})
  cmake_path(GET ARGV1 FILENAME unit)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CORDON_UNITY} UNITY_BUILD_MODE GROUP)
  # It may name standard headers, for a build of single files that should take less long.
  if(CORDON_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE ${CORDON_PRECOMPILE})
  endif()
endfunction()

add_subdirectory(src)
if(CORDON_INSTALL)
  include(scripts/cmake/install.cmake)
endif()

if(CORDON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
