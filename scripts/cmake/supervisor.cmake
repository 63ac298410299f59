# The programs that run inside a sandbox, for the CPU `CORDON_CPU`. src/CMakeLists.txt includes this.

# The supervisor is static, so that it needs nothing from the image.
pkg_check_modules(cordon_seccomp REQUIRED QUIET libseccomp)
find_library(CORDON_STATIC_SECCOMP libseccomp.a HINTS ${cordon_seccomp_LIBRARY_DIRS} REQUIRED)
find_library(CORDON_STATIC_SODIUM libsodium.a HINTS ${cordon_sodium_LIBRARY_DIRS} REQUIRED)
add_executable(cordon_supervisor base/text/glob.cpp)
cordon_add_unit(cordon_supervisor protocol base/os/posix base/os/linux base/os/linux_fast)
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

set(own_supervisor ${PROJECT_BINARY_DIR}/supervisors/${CORDON_CPU})
foreach(name supervisor loader preload)
  set_target_properties(cordon_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX ""
                        RUNTIME_OUTPUT_DIRECTORY $<1:${own_supervisor}>
                        LIBRARY_OUTPUT_DIRECTORY $<1:${own_supervisor}>)
endforeach()
