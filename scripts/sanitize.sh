#!/usr/bin/env bash
# Runs the tests that need no engine under ASan and UBSan, or the threaded ones under TSan.
#
#   sanitize.sh address|thread
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

# The background process has no stderr, so all reports go to files.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
export ASAN_OPTIONS=log_path=$reports/asan UBSAN_OPTIONS=log_path=$reports/ubsan \
  TSAN_OPTIONS=log_path=$reports/tsan
status=0
case ${1:-} in
  address)
    build_with_asan "$root/build/address" unit_tests
    build_with_asan "$root/build/address" process_tests
    "$root/build/address/unit_tests" --gtest_brief=1 || status=1
    "$root/build/address/process_tests" --gtest_brief=1 || status=1
    ;;
  thread)
    build_tests "$root/build/thread" process_tests -DCMAKE_CXX_COMPILER=clang++ \
      -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-gline-tables-only -DCORDON_SANITIZE=thread
    # TSan cannot start under the address randomization of newer kernels.
    setarch --addr-no-randomize "$root/build/thread/process_tests" --gtest_brief=1 \
      --gtest_filter='HostMode.*:Mcp.*' || status=1
    ;;
  *) die "name address or thread" ;;
esac
if compgen -G "$reports/*" >/dev/null; then
  cat "$reports"/*
  status=1
fi
exit "$status"
