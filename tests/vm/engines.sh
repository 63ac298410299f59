#!/usr/bin/env bash
# Under with-vm.sh: the first verdict and these cases of the conformance suite, on each engine.
#
#   engines.sh BUILD_FOLDER CASES
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
build=$1 cases=$2
libraries=$(mktemp -d "$CORDON_TEST_VM/XXXXXX")/libraries
ldd "$build/conformance_tests" | awk '/=>/ && $1 !~ /^lib[cm]\.so/ { print $3 }' | xargs install -D -t "$libraries"

try() {
  local on=("$tests/../scripts/on-vm.sh" "$1" --copy "$build/cordon")
  local first=(--copy "$tests/vm/first-verdict.sh" ./first-verdict.sh)
  # Debian's policy for SELinux closes every home to the system's Docker.
  if [[ $1 == docker ]] && "${on[@]}" test -e /sys/fs/selinux/enforce; then
    "${on[@]}" "${first[@]}" localhost/cordon-test-busybox
  else
    "${on[@]}" "${first[@]}" &&
      "${on[@]}" --copy "$build/conformance_tests" --copy "$libraries" ./conformance_tests "--gtest_filter=$cases"
  fi
}

# Two at a time, as a case keeps about one core busy.
both_of() {
  local name status=0
  for name in "$1" "$1-rootless"; do try "$name" 2>&1 | sed -u "s/^/$name: /" || status=1; done
  return "$status"
}
both_of podman &
status=0
both_of docker || status=1
wait $! && exit "$status"
