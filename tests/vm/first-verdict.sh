#!/usr/bin/env bash
# What a new user does first, with the cordon in the current folder: doctor, a build, and then a
# pass and a failure from that snapshot. With an IMAGE, the engine need see no file of the caller's.
#
#   first-verdict.sh [IMAGE]
set -euo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
PATH=$PWD:$PATH
mkdir project
cd project
git init -q
options=()
[[ -z ${1:-} ]] || options=(--mode scratch --image "$1")
cordon doctor "${options[@]}"

cat >.cordon.yml <<END
environment:
  base: ${1:-host}
  fetch: {inputs: [lock], commands: ['mkdir packages; cd packages; for n in \$(seq 700); do echo \$n > \$n; done']}
verification:
  default: {commands: [stat -f -c %T . && mv packages moved && test -s moved/700, sh test.sh]}
END
echo 1 >lock
echo 'echo 1..1; echo ok 1 sum' >test.sh
cordon verify --build
cordon verify
echo 'echo 1..1; echo not ok 1 sum; exit 1' >test.sh
status=0
cordon verify || status=$?
((status == 1))
