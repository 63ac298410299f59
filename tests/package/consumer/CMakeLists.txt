# A program outside the project. It fetches Cordon if CORDON_URL is set, and else finds it.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(CORDON_URL)
  include(FetchContent)
  FetchContent_Declare(cordon GIT_REPOSITORY ${CORDON_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cordon)
else()
  find_package(cordon 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
target_link_libraries(consumer PRIVATE cordon::cordon)
