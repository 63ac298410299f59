#!/usr/bin/env bash
# Runs commands eight at a time with faults at random moments, on engines of its own, and holds
# each result to what the command really did.
#
#   [ENGINES='podman docker'] soak.sh [RUNS [SEED]]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
runs=${1:-1000} seed=${2:-1}
[[ "$runs $seed" =~ ^[0-9]{1,6}\ [0-9]{1,9}$ ]] || die "RUNS and SEED are numbers"

install_test_packages
build_tests "$root/build" soak_tests
on_each_engine "${ENGINES:-podman podman-rootless docker}" soak_tests --gtest_brief=1 \
  --runs "$runs" --seed "$seed"
