#!/usr/bin/env bash
# Compiles each source file by itself. The usual build joins them, which hides a missing #include.
# The standard headers that take longest are compiled only once.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

build_tests "$root/build/separate" all -DCORDON_UNITY=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++ \
  '-DCORDON_PRECOMPILE=<algorithm>;<chrono>;<filesystem>;<functional>;<future>;<map>;<set>;<stop_token>;<variant>'
