find_package(GTest CONFIG REQUIRED)

function(cordon_test_sources target folder)
  cordon_add_unit(${target} ${folder})
  cordon_configure(${target})
  target_link_libraries(${target} PRIVATE Boost::headers)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Test code spends its time in the compiler, not in running.
  if(NOT folder STREQUAL "fuzz")
    target_compile_options(${target} PRIVATE -O0)
  endif()
  # Next to the executable, which is how the tests find it.
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

set(test_base ${PROJECT_BINARY_DIR}/test-base.tar)
add_library(test_support STATIC)
cordon_test_sources(test_support support)
target_link_libraries(test_support PUBLIC cordon GTest::gtest_main)
target_compile_definitions(test_support PUBLIC CORDON_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           CORDON_BINARY_DIR="${PROJECT_BINARY_DIR}" CORDON_TEST_BASE="${test_base}")

foreach(program unit_tests process_tests conformance_tests images_tests projects_tests servers_tests
                cluster_tests soak_tests bench)
  string(REPLACE _tests "" folder ${program})
  add_executable(${program})
  cordon_test_sources(${program} ${folder})
  target_link_libraries(${program} PRIVATE test_support)
  if(NOT folder STREQUAL "unit")
    add_dependencies(${program} cordon_cli)
  endif()
endforeach()

# It also runs in a virtual machine, with this machine's libraries beside it.
set_target_properties(conformance_tests PROPERTIES BUILD_RPATH $ORIGIN/libraries)
target_link_options(conformance_tests PRIVATE LINKER:--disable-new-dtags)

# Compiled in every build, so that lint sees them.
add_library(fuzz_targets OBJECT)
cordon_test_sources(fuzz_targets fuzz)
target_link_libraries(fuzz_targets PUBLIC cordon)
add_library(consumer OBJECT)
cordon_test_sources(consumer package/consumer)
target_link_libraries(consumer PRIVATE cordon)
if(CORDON_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(suites.cmake)
