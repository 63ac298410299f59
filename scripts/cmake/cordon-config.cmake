# find_package(cordon) gives the target cordon::cordon.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cordon-targets.cmake)
