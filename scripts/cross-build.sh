#!/usr/bin/env bash
# On x86-64 Debian 12, builds targets for another machine in FOLDER. It fetches what that needs into
# build/cross. Only Linux builds a supervisor, so for macOS give -DCORDON_SUPERVISORS.
#
#   cross-build.sh linux-arm64|macos-arm64 FOLDER 'TARGET...' [CMAKE OPTION...]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
machine=$1 folder=$2
read -ra targets <<<"$3"
shift 3
prefix=$root/build/cross/$machine
only_in_prefix=(-DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}"=ONLY")

prepare_linux_arm64() {
  install_packages g++-aarch64-linux-gnu mmdebstrap qemu-user
  options=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ "-DCMAKE_SYSROOT=$prefix"
    "${only_in_prefix[@]}"
    "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;$prefix")
  export PKG_CONFIG_SYSROOT_DIR=$prefix PKG_CONFIG_LIBDIR=$prefix/usr/lib/aarch64-linux-gnu/pkgconfig
  [[ ! -e $prefix/ready ]] || return 0
  rm -rf "$prefix"
  mkdir -p "$prefix"
  as_root mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu \
    --include="${libraries[*]} libgtest-dev $(echo libboost-{json,filesystem,url}1.81-dev)" bookworm "$prefix"
  as_root chown -R "$(id -u)" "$prefix"
  # These would lead to this machine's own libraries.
  # shellcheck disable=SC2016
  find "$prefix/usr/lib" "$prefix/lib" -lname '/*' -printf '%l\0%p\0' |
    xargs -0 -n 2 sh -c 'ln -sfnr "$0$1" "$2"' "$prefix"
  touch "$prefix/ready"
}

# conda-forge has the C libraries for macOS. The others are small, and compiled from Debian's sources.
prepare_macos_arm64() {
  install_packages dpkg-dev xz-utils
  from_conda_forge zig zig=0.15.2
  export ZIG_GLOBAL_CACHE_DIR=$root/build/cross/zig ZIG_LOCAL_CACHE_DIR=$root/build/cross/zig
  options=(-DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 "-DCMAKE_CXX_COMPILER=$prefix/bin/c++"
    "-DCMAKE_AR=$prefix/bin/ar" "-DCMAKE_RANLIB=$prefix/bin/ranlib" -DCMAKE_INSTALL_NAME_TOOL=/bin/false
    "-DCMAKE_FIND_ROOT_PATH=$prefix" -DCMAKE_PREFIX_PATH=/ "${only_in_prefix[@]}"
    -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_INSTALL_RPATH=@executable_path/../lib/cordon
    "-DCMAKE_CXX_STANDARD_LIBRARIES=$prefix/lib/libiconv.dylib" -DCORDON_INSTALL=OFF)
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
  [[ -e $prefix/ready ]] || "$root/scripts/lib/macos-libraries.sh" "$prefix"
}

install_build_packages
"prepare_${machine/-/_}"
configure "$folder" "${options[@]}" "$@"
cmake --build "$folder" --target "${targets[@]}" --parallel "$(nproc)" >&2
