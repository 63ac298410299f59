#!/usr/bin/env bash
# Compiles each source file by itself. The usual build joins them, which hides a missing #include.
#
#   build-separately.sh program   the program, with the largest standard headers compiled once
#   build-separately.sh all       the tests too, and with no such help
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

case ${1:-} in
  program)
    build_tests "$root/build/separate-program" cordon_cli -DCORDON_UNITY=OFF -DCMAKE_BUILD_TYPE=None \
      -DCMAKE_CXX_COMPILER=clang++ \
      '-DCORDON_PRECOMPILE=<algorithm>;<chrono>;<filesystem>;<functional>;<future>;<map>;<set>;<stop_token>;<variant>'
    ;;
  all) build_tests "$root/build/separate" all -DCORDON_UNITY=OFF -DCMAKE_BUILD_TYPE=None ;;
  *) die "name program or all" ;;
esac
