#!/usr/bin/env bash
# Builds a program that gets Cordon through FetchContent, against the Boost below PREFIX if that
# exists.
#
#   fetched.sh PREFIX
set -euo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A repository of the files as they are now, committed or not.
git init --quiet --initial-branch=main origin
cp -r "$root"/{CMakeLists.txt,src,include,images,scripts,docs} origin/
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@example.invalid commit --quiet --message=now

# That Boost needs the C++ library that comes with it.
boost=()
[[ ! -d $1 ]] || boost=("-DBoost_ROOT=$1" "-DCMAKE_EXE_LINKER_FLAGS=-L$1/lib -Wl,-rpath,$1/lib")
cmake -S "$root/tests/package/consumer" -B build -G Ninja "-DCORDON_URL=file://$work/origin" \
  --log-level=WARNING "${boost[@]}"
cmake --build build --target consumer --parallel "$(nproc)" | tail -n 30
[[ ! -d $1 || $(ldd build/consumer) == *"$1/lib/libboost_process"* ]]

# The program starts this engine and reads its JSON, which is all that Boost is used for.
printf '#!/bin/sh\necho %s\n' "'{\"ServerErrors\": [\"it is asleep\"]}'" >engine
chmod +x engine
mkdir project
cd project
status=0
said=$(CORDON_ENGINE=$work/engine XDG_CACHE_HOME=$work/cache ../build/consumer 'touch marker' 2>&1) ||
  status=$?
[[ $status == 125 && $said == *not_started* && $said == *"it is asleep"* && ! -e marker ]]
