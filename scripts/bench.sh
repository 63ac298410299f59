#!/usr/bin/env bash
# Measures Cordon against what it replaces, side by side, on engines of its own.
#
#   [ENGINES='podman docker'] bench.sh [cold] [profile] [warm] [output] [memory] [copy] [large-copy]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

install_test_packages
install_packages bubblewrap
build_tests "$root/build" bench
on_each_engine "${ENGINES:-podman podman-rootless docker}" bench "$@"
