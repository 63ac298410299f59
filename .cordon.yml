# With the default image, this uses the compiler and the libraries that scripts/test.sh installed.
verification:
  default:
    requires: [cmake, ninja, c++]
    commands:
      - cmake -B build -G Ninja -DCORDON_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=None
      - cmake --build build --target cordon_cli unit_tests
      - build/unit_tests --gtest_brief=1
    tests: required
