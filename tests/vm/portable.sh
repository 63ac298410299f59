#!/usr/bin/env bash
# Under with-vm.sh: builds the code that macOS uses, and tests it here against the machine's Docker,
# which sees none of this machine's files.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"
build=$root/build/portable
for target in {unit,process,conformance}_tests; do
  build_tests "$build" "$target" -DCORDON_PORTABLE=ON -DCMAKE_BUILD_TYPE=None
done
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
export HOME=$home
"$build/unit_tests" --gtest_brief=1
"$build/process_tests" --gtest_brief=1
export CORDON_ENGINE=docker CORDON_TEST_ENGINE=vm-docker CORDON_TEST_PROBE=120s
"$build/conformance_tests" --gtest_brief=1 --gtest_filter='On/AsMacOs.*'
CORDON_TEST_AS_MACOS=1 CORDON_IMAGE=localhost/cordon-test-busybox \
  "$root/tests/package/on-a-mac.sh" "$build/cordon" --with-engine
