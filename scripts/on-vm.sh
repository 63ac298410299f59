#!/usr/bin/env bash
# As on-engine.sh, in a login to the machine of with-vm.sh. Only `podman` is root's.
#
#   on-vm.sh podman|podman-rootless|docker|docker-rootless [--copy PATH]... PROGRAM [ARGUMENT...]
set -euo pipefail

name=$1
shift
user=$name
[[ $name != podman ]] || user=root
copied=()
while [[ $1 == --copy ]]; do
  copied+=(-C "$(dirname "$(realpath "$2")")" "$(basename "$2")")
  shift 2
done
# An emulated engine takes fifteen times as long.
variables="LANG=C.UTF-8 CORDON_ENGINE=${name%-*} CORDON_TEST_ENGINE=vm-$name CORDON_TEST_PROBE=120s"
[[ $name != docker-rootless ]] || variables+=" DOCKER_HOST=unix://\$XDG_RUNTIME_DIR/docker.sock"
tar -c --files-from /dev/null "${copied[@]}" |
  ssh -F "${CORDON_TEST_VM:?run this under scripts/with-vm.sh}/ssh" "$user@guest" \
    "cd \$(mktemp -d /var/tmp/stage.XXXXXX) && chmod 755 . && tar -x --no-same-owner &&
     TMPDIR=/var/tmp $variables ${*@Q}"
