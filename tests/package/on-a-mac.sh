#!/usr/bin/env bash
# Uses the program as a person would, with nothing but what macOS and Linux both have. With an engine
# it pulls the default image, unless CORDON_IMAGE names another.
#
#   on-a-mac.sh PROGRAM [--with-engine]
set -euo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
# An engine's virtual machine sees the home folder.
project=$(mktemp -d "$HOME/cordon-test.XXXXXX")
trap 'rm -rf "$project"' EXIT
cd "$project"
status_of() { "$@" >&2 && echo 0 || echo $?; }

git init -q
echo 2 >sum
echo secret >Key.txt
echo 'verification: {default: {commands: [grep -x 2 sum]}}' >.cordon.yml
git add sum .cordon.yml
git -c user.name=t -c user.email=t@example.invalid commit -qm one
cordon env
test "$(status_of cordon run --mode danger-full-access -- true)" = 125
test "$(status_of cordon verify --engine "$project/absent")" = 125
[[ ${2:-} == --with-engine ]] || exit 0

cordon doctor --mode scratch
cordon verify
id=$(cordon open --mode scratch --hide key.txt)
test "$(cordon run --in "$id" -c 'echo 3 > sum; mv sum Sum; ls')" = Sum
cordon apply "$id"
cordon close "$id"
test "$(cat Sum)" = 3
test "$(status_of cordon verify)" = 1
