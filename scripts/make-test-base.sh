#!/usr/bin/env bash
# Makes the root file system on which the tests build dependency images, unless FILE exists. It
# needs root and Debian's packages, but no image registry.
#
#   make-test-base.sh FILE.tar
set -euo pipefail
target=$1
[[ ! -s $target ]] || exit 0
tree=$(mktemp -d)
trap 'rm -rf --one-file-system "$tree"' EXIT
chmod 755 "$tree"

# Installing these 500 packages takes minutes longer than extracting them.
packages=(base-files base-passwd dash coreutils findutils grep sed libc-bin ca-certificates
  nodejs npm python3-pip python3-venv golang-go cargo-web gcc libc6-dev)
mmdebstrap --quiet --variant=extract --include="${packages[*]}" bookworm "$tree"
(
  cd "$tree"
  # Each engine reads the whole archive, so what no test runs stays out.
  rm -rf usr/share/{doc,man,locale,perl} usr/lib/*/{perl,gconv} usr/bin/*lto-dump* \
    usr/lib/gcc/*/*/{cc1,lto1,lib*san.a} usr/lib/go-*/pkg/*/cmd usr/share/go-*/{api,test,src/cmd} \
    usr/share/nodejs/{@babel,@types,caniuse-lite,core-js*,lodash-es,webpack}

  # What the packages' own scripts would have done.
  cp usr/share/base-passwd/passwd.master etc/passwd
  cp usr/share/base-passwd/group.master etc/group
  cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
  mkdir -p opt usr/local
  ln -s gcc usr/bin/cc
  chroot . python3 -m compileall -qq usr/lib/python3.* usr/lib/python3/dist-packages/pip
)
tar -C "$tree" -cf "$target.part" .
mv "$target.part" "$target"
