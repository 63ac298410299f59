#!/usr/bin/env bash
# Runs a program against one engine of with-engines.sh, as that engine's user. The checkout may be
# closed to that user, so the program starts in a folder that holds a copy of each --copy path.
#
#   on-engine.sh NAME [--copy PATH]... PROGRAM [ARGUMENT...]
set -euo pipefail

name=$1
shift
folder=${CORDON_TEST_ENGINES:?run this under scripts/with-engines.sh, as scripts/test.sh does}/$name
mapfile -t variables <"$folder/env"
user=$(<"$folder/user")

stage=$(mktemp -d "$folder/stage.XXXXXX")
trap 'rm -rf "$stage"' EXIT
while [[ $1 == --copy ]]; do
  cp -r "$2" "$stage/"
  shift 2
done
chmod -R a+rX "$stage"
cd "$stage"
for variable in $(compgen -e); do
  [[ $variable != *SAN_OPTIONS && $variable != GTEST_* ]] || variables+=("$variable=${!variable}")
done
setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups env -i \
  LANG=C.UTF-8 "CORDON_TEST_ENGINE=$name" "${variables[@]}" "$@"
