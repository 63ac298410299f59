#!/usr/bin/env bash
# Builds Cordon for arm64, and runs its unit tests under qemu-user. That loads no seccomp filter, so
# it then boots an arm64 Linux from memory, and tries the sandbox there with Podman. It needs root.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/../../scripts/lib/setup.sh"
build=$root/build/cross/arm64-tests
install_packages qemu-system-arm cpio kmod
"$root/scripts/cross-build.sh" linux-arm64 "$build" 'cordon_cli unit_tests' -DCMAKE_BUILD_TYPE=None \
  -DCORDON_BUILD_TESTS=ON -DCORDON_STATIC_LIBC=ON
# With -L, qemu would also put that folder in the place of "/" for the tests' own calls.
sysroot=$root/build/cross/linux-arm64
qemu-aarch64 "$sysroot/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1" \
  --library-path "$sysroot/lib/aarch64-linux-gnu:$sysroot/usr/lib/aarch64-linux-gnu" "$build/unit_tests" --gtest_brief=1

tree=$(mktemp -d /var/tmp/cordon-arm64.XXXXXX)
trap 'rm -rf --one-file-system "$tree"' EXIT
mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu \
  --include='linux-image-cloud-arm64 podman crun busybox-static base-files' trixie "$tree/root" http://deb.debian.org/debian
cd "$tree/root"
mv boot/vmlinuz-* ../kernel
xz -dc "$(find usr/lib/modules -name 'overlay.ko*')" >overlay.ko
rm -rf usr/lib/modules usr/share/{doc,man,locale} var/cache
aarch64-linux-gnu-strip -o usr/bin/cordon "$build/cordon"
install "$root/tests/vm/arm64-init.sh" init
find . | cpio --quiet -o -H newc >../initrd
qemu-system-aarch64 -machine virt -cpu cortex-a72 -smp "$(nproc)" -m 3G -nodefaults -display none -no-reboot \
  -serial stdio -kernel ../kernel -initrd ../initrd -append 'quiet panic=-1 mitigations=off norandmaps' </dev/null | tee ../console
grep -q '^all passed' ../console
