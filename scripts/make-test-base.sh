#!/usr/bin/env bash
# Makes the root file system on which the tests build dependency images, unless FILE exists. It
# needs root and Debian's packages, but no image registry.
#
#   make-test-base.sh FILE.tar
set -euo pipefail
target=$1
[[ ! -s $target ]] || exit 0

mmdebstrap --quiet --variant=essential --format=tar --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' \
  --include=nodejs,npm,python3-venv,golang-go,cargo-web,gcc,libc6-dev,ca-certificates \
  bookworm "$target.part"
mv "$target.part" "$target"
