#!/usr/bin/env bash
# After scripts/release.sh: the archive, the .deb and the wheel each verify a project outside the
# checkout, the program starts on an image without a C library, and images/cordon is built and run.
#
#   release.sh BUILD_FOLDER
set -euo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
root=$(cd "$(dirname "$0")/../.." && pwd)
release=$root/build/release
(cd "$release" && sha256sum --check --quiet SHA256SUMS && (($(wc -l <SHA256SUMS) == 8)))

mkdir archive project
tar -C archive --strip-components=1 -xf "$release"/cordon-*-linux-x86_64.tar.gz
dpkg --extract "$release"/cordon_*_amd64.deb deb
python3 -m venv wheel
wheel/bin/pip install --quiet --disable-pip-version-check --no-index --find-links "$release" cordon-sandbox
printf 'import unittest\nclass T(unittest.TestCase):\n    def test_sum(self):\n        assert 1 + 1 == 2\n' >project/test_sum.py
echo 'verification: {default: {commands: [python3 -m unittest]}}' >project/.cordon.yml
for program in archive/bin/cordon deb/usr/bin/cordon wheel/bin/cordon; do
  [[ $("$program" verify -w project) == *'1 test passed'* ]]
done
archive/bin/cordon run -w project --image localhost/cordon-test-busybox --mount "$PWD/archive/bin:/release" \
  -- /release/cordon --version
readelf -h archive/bin/cordon | grep -q 'Type: *DYN'

tar -xf "$release"/cordon-*-linux-arm64.tar.gz
qemu-aarch64 cordon-*-linux-arm64/bin/cordon --version
tar -xf "$release"/cordon-*-macos-arm64.tar.gz
[[ $(file cordon-*-macos-arm64/bin/cordon) == *'Mach-O 64-bit arm64 executable'* ]]
# Each library that it loads is the system's, or comes with it.
grep -aoh '@rpath/lib[a-z0-9.-]*dylib' cordon-*-macos-arm64/{bin,lib/cordon}/* | while read -r library; do
  ls cordon-*-macos-arm64/lib/cordon/"${library#*/}" >/dev/null
done

# Stand-ins for the two images that it starts from.
"$CORDON_ENGINE" import --quiet "$1/test-bare.tar" localhost/cordon-test-debian >/dev/null
tar -C "$1/conda/kubernetes" -c bin/kubectl | "$CORDON_ENGINE" import --quiet - localhost/cordon-test-kubectl >/dev/null
limits=(--ulimit nofile=4096 --ulimit nproc=4096)
"$CORDON_ENGINE" --runtime runc build --quiet --network host "${limits[@]}" --pull=never --tag localhost/cordon-test-runner \
  --build-arg BASE=localhost/cordon-test-debian --build-arg KUBECTL=localhost/cordon-test-kubectl \
  --file "$root/images/cordon/Containerfile" "$root"
# shellcheck disable=SC2016
"$CORDON_ENGINE" --runtime runc run --rm --network none "${limits[@]}" localhost/cordon-test-runner \
  sh -ec '[ "$(id -u)" = 1000 ]; git --version; kubectl version --client; cordon --version'
