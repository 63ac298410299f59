#!/usr/bin/env bash
# For cross-build.sh: fills PREFIX with a compiler and the libraries for macOS on arm64.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/setup.sh"
prefix=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$prefix"
mkdir -p "$prefix"/{bin,include,lib/{cmake,pkgconfig}}

for tool in cc c++ ar ranlib; do
  flags=
  [[ $tool != c[c+]* ]] || flags='-target aarch64-macos.13.0 -fno-sanitize=undefined'
  printf '#!/bin/sh\nexec "%s" %s %s "$@"\n' "$root/build/conda/zig/bin/zig" "$tool" "$flags" >"$prefix/bin/$tool"
  chmod +x "$prefix/bin/$tool"
done

# As they were signed: an installation would write its own path into them.
MAMBA_ROOT_PREFIX=$work CONDA_PKGS_DIRS=$work/packages CONDA_OVERRIDE_OSX=13.0 micromamba create --quiet --yes \
  --download-only --no-deps --name macos --platform osx-arm64 --override-channels -c conda-forge \
  openssl libsodium libarchive libiconv zlib libzlib >&2
find "$work/packages" -path '*/info/index.json' | while read -r index; do
  for part in include lib; do
    [[ ! -d ${index%/info/*}/$part ]] || cp -a "${index%/info/*}/$part" "$prefix"
  done
done
# Of these, Cordon needs only what has no further library behind it.
rm "$prefix"/lib/lib{archive,z}*.dylib "$prefix"/lib/pkgconfig/* "$prefix/include/iconv.h"

cd "$work"
apt_with_sources "$work/apt" "deb-src http://deb.debian.org/debian bookworm main"
apt-get "${apt_options[@]}" source -qq yaml-cpp pugixml utf8proc >/dev/null 2>&1

# archive NAME COMPILER SOURCE...
archive() {
  local name=$1 compiler=$2
  shift 2
  mkdir "objects-$name"
  printf '%s\0' "$@" | (cd "objects-$name" && xargs -0 -n 1 -P "$(nproc)" "$prefix/bin/$compiler" -c -O2 -w \
    -isystem "$prefix/include")
  "$prefix/bin/ar" rcs "$prefix/lib/lib$name.a" "objects-$name"/*.o
}

# package NAME VERSION TARGET[=ARCHIVE]...: for find_package().
package() {
  local folder=$prefix/lib/cmake/$1 name=$1 version=$2 target
  shift 2
  mkdir -p "$folder"
  printf 'set(PACKAGE_VERSION %s)\nset(PACKAGE_VERSION_COMPATIBLE ON)\n' "$version" >"$folder/${name}ConfigVersion.cmake"
  for target; do
    echo "if(NOT TARGET ${target%=*})"
    echo "  add_library(${target%=*} INTERFACE IMPORTED)"
    echo "  target_include_directories(${target%=*} INTERFACE \"$prefix/include\")"
    [[ $target != *=* ]] || echo "  target_link_libraries(${target%=*} INTERFACE \"$prefix/lib/lib${target#*=}.a\")"
    echo "endif()"
  done >"$folder/${name}Config.cmake"
}

cp -r yaml-cpp-*/include/yaml-cpp pugixml-*/src/*.hpp utf8proc-*/utf8proc.h "$prefix/include"
ln -s /usr/include/{boost,spdlog,fmt,toml++,cxxopts.hpp} "$prefix/include"
for part in json url; do echo "#include <boost/$part/src.hpp>" >"boost_$part.cpp"; done
archive yaml-cpp c++ "$work"/yaml-cpp-*/src/*.cpp
archive pugixml c++ "$work"/pugixml-*/src/pugixml.cpp
archive utf8proc cc "$work"/utf8proc-*/utf8proc.c
archive boost c++ "$work"/boost_*.cpp

package Boost 1.81.0 Boost::headers Boost::filesystem Boost::{json,url}=boost
echo 'target_compile_definitions(Boost::filesystem INTERFACE BOOST_PROCESS_USE_STD_FS)' \
  >>"$prefix/lib/cmake/Boost/BoostConfig.cmake"
package spdlog 1 spdlog::spdlog_header_only
package tomlplusplus 3 tomlplusplus::tomlplusplus
package cxxopts 3 cxxopts::cxxopts
package yaml-cpp 0.7 yaml-cpp=yaml-cpp
package pugixml 1 pugixml=pugixml
for name in sodium utf8proc; do
  printf 'Name: %s\nDescription:\nVersion: 1\nCflags: -I%s/include\nLibs: -L%s/lib -l%s\n' \
    "$name" "$prefix" "$prefix" "$name" >"$prefix/lib/pkgconfig/lib$name.pc"
done
touch "$prefix/ready"
