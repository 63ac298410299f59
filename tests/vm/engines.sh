#!/usr/bin/env bash
# Under with-vm.sh: the first verdict and these cases of the conformance suite, on each engine.
#
#   engines.sh BUILD_FOLDER CASES [ENGINE...]
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
names=("${@:3}")
((${#names[@]})) || names=(podman podman-rootless docker docker-rootless)
libraries=$(mktemp -d "$CORDON_TEST_VM/XXXXXX")/libraries
ldd "$1/conformance_tests" | awk '/=>/ && $1 !~ /^lib[cm]\.so/ { print $3 }' | xargs install -D -t "$libraries"
status=0
for name in "${names[@]}"; do
  echo "## $name"
  on=("$tests/../scripts/on-vm.sh" "$name" --copy "$1/cordon")
  "${on[@]}" --copy "$tests/vm/first-verdict.sh" ./first-verdict.sh || status=1
  "${on[@]}" --copy "$1/conformance_tests" --copy "$libraries" --copy "$tests/conformance/random_files.py" \
    ./conformance_tests --gtest_brief=1 "--gtest_filter=$2" || status=1
done
exit "$status"
