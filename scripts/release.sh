#!/usr/bin/env bash
# On x86-64 Debian 12, writes a release into build/release: an archive and a wheel for each machine,
# a .deb for each Linux, and SHA256SUMS. It needs micromamba.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
out=$root/build/release
work=$root/build/cross/release
version=$(sed -n 's/^project(cordon VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
options=(-DCORDON_STATIC_LIBC=ON
  "-DCORDON_SUPERVISORS=$work/linux-x86_64/supervisors/amd64;$work/linux-arm64/supervisors/arm64")

# build MACHINE 'TARGET...' [CMAKE OPTION...]
build() {
  if [[ $1 != linux-x86_64 ]]; then
    "$root/scripts/cross-build.sh" "$1" "$work/$1" "${@:2}"
  else
    configure "$work/$1" "${@:3}"
    # shellcheck disable=SC2086
    cmake --build "$work/$1" --parallel "$(nproc)" --target $2 >&2
  fi
}

# pack MACHINE WHEEL_TAG: from the folder cordon-VERSION-MACHINE.
pack() {
  local name=cordon-$version-$1
  tar -C "$work" --sort=name --owner=0 --group=0 -czf "$out/$name.tar.gz" "$name"
  (cd "$root/src/python" && CORDON_PROGRAM=$work/$name/bin/cordon CORDON_PLATFORM=$2 \
    CORDON_LIBRARIES=$(find "$work/$name" -path '*/lib/cordon') PYTHONDONTWRITEBYTECODE=1 \
    "$work/python/bin/hatchling" build --target wheel --directory "$out" >&2)
}

install_build_packages
install_packages dpkg-dev file python3-venv
rm -rf "$out" "$work"/cordon-*
mkdir -p "$out" "$work"
if [[ ! -x $work/python/bin/hatchling ]]; then
  python3 -m venv "$work/python"
  "$work/python/bin/pip" install --quiet --disable-pip-version-check --only-binary :all: \
    "$(grep ^hatchling "$root/tests/python/requirements.txt")" >&2
fi

# Each program carries the supervisors of both CPUs.
for machine in linux-{x86_64,arm64}; do
  build "$machine" 'cordon_supervisor cordon_loader cordon_preload' "${options[@]}"
done
for machine in linux-{x86_64,arm64}; do
  build "$machine" all "${options[@]}"
  cmake --install "$work/$machine" --strip --prefix "$work/cordon-$version-$machine" >/dev/null
  cpack --config "$work/$machine/CPackConfig.cmake" -G DEB -B "$work/$machine/packages" >&2
  cp "$work/$machine/packages/cordon_${version}_"*.deb "$out"
  cpu=${machine#linux-}
  pack "$machine" "manylinux_2_17_${cpu/arm64/aarch64}.musllinux_1_1_${cpu/arm64/aarch64}"
done

# No Mac program runs here to write its manual, so that is Linux's.
build macos-arm64 cordon_cli "${options[1]}" -DCMAKE_EXE_LINKER_FLAGS=-s
stage=$work/cordon-$version-macos-arm64
install -D -t "$stage/bin" "$work/macos-arm64/cordon"
install -D -t "$stage/lib/cordon" "$root"/build/cross/macos-arm64/lib/lib{ssl,crypto,sodium,iconv}.[0-9]*.dylib
cp -r "$work/cordon-$version-linux-x86_64/share" "$stage"
pack macos-arm64 macosx_13_0_arm64

(cd "$out" && sha256sum cordon* >SHA256SUMS)
say "wrote $out"
