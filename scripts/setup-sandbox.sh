#!/usr/bin/env bash
# Makes the image localhost/cordon-base: images/base/Containerfile, or a busybox image if its base
# is neither present nor can be pulled.
#
#   setup-sandbox.sh [--engine PROGRAM] [--tag NAME] [--base IMAGE | --busybox] [-- BUILD OPTION...]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

engine=${CORDON_ENGINE:-auto}
tag=localhost/cordon-base
base=docker.io/library/debian:bookworm-slim
while (($#)); do
  case $1 in
    --engine) engine=${2:?--engine needs a value} && shift ;;
    --tag) tag=${2:?--tag needs a value} && shift ;;
    --base) base=${2:?--base needs a value} && shift ;;
    --busybox) base= ;;
    --) shift && break ;;
    *) die "unknown option '$1'; the options are at the top of this script" ;;
  esac
  shift
done
if [[ $engine == auto ]]; then
  engine=$(usable_engine) || die "neither podman nor docker answers; scripts/run.sh installs Podman"
fi

import_busybox() {
  install_packages busybox-static
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  chmod 755 "$stage"
  install -d "$stage/bin" "$stage/etc"
  install -d -m 1777 "$stage/tmp"
  install /bin/busybox "$stage/bin/"
  for applet in $(/bin/busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$stage/bin/$applet"
  done
  tar -C "$stage" --owner=0 --group=0 -c . | "$engine" import - "$tag" >&2
}

if [[ -n $base ]] &&
  { "$engine" image inspect "$base" >/dev/null 2>&1 || timeout 300 "$engine" pull "$base" >&2; }; then
  "$engine" build --build-arg "BASE=$base" --tag "$tag" --file "$root/images/base/Containerfile" \
    "$@" "$root/images/base" >&2
else
  [[ -z $base ]] || say "$base cannot be pulled, so the image will hold busybox only"
  import_busybox
fi
say "ready: cordon run --engine $engine --image $tag -- echo hello"
