#!/usr/bin/env bash
# Makes the root file system of one of the tests' images, unless FILE exists. It needs root and
# Debian's packages, but no image registry.
#
#   make-test-image.sh bare|base|servers|tools FILE.tar
set -euo pipefail
kind=$1 target=$2
[[ ! -s $target ]] || exit 0
# As Debian's own image is: it can install packages, and has no language.
if [[ $kind == bare ]]; then
  mmdebstrap --quiet --variant=apt --format=tar bookworm "$target.part"
  exec mv "$target.part" "$target"
fi
tests=$(cd "$(dirname "$0")/../tests" && pwd)
tree=$(mktemp -d)
trap 'rm -rf --one-file-system "$tree"' EXIT
chmod 755 "$tree"

# Installing hundreds of packages takes minutes longer than extracting them.
extract() {
  mmdebstrap --quiet --variant=extract \
    --include="base-files base-passwd dash coreutils findutils grep sed libc-bin $*" bookworm "$tree"
  cd "$tree"
  # Each engine reads the whole archive, so what no test runs stays out.
  rm -rf usr/share/{doc,man,locale,perl} usr/lib/*/{perl,gconv} usr/bin/*lto-dump* \
    usr/lib/gcc/*/*/{lto1,lib*san.a}
  # What the packages' own scripts would have done.
  cp usr/share/base-passwd/passwd.master etc/passwd
  cp usr/share/base-passwd/group.master etc/group
  [[ ! -e usr/bin/gcc ]] || ln -s gcc usr/bin/cc
  [[ ! -e usr/bin/mawk ]] || ln -s mawk usr/bin/awk
}

# To fetch packages on.
make_base() {
  extract ca-certificates nodejs npm python3-pip python3-venv golang-go cargo-web gcc libc6-dev
  rm -rf usr/lib/gcc/*/*/cc1 usr/lib/go-*/pkg/*/cmd usr/share/go-*/{api,test,src/cmd} \
    usr/share/nodejs/{@babel,@types,caniuse-lite,core-js*,lodash-es,webpack}
  cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
  mkdir -p opt usr/local
  chroot . python3 -m compileall -qq usr/lib/python3.* usr/lib/python3/dist-packages/pip
}

# PostgreSQL, MariaDB and Redis, laid out as in their official images.
make_servers() {
  extract bash mawk hostname postgresql-15 mariadb-server redis-server
  rm -rf usr/lib/*/{libLLVM*,libz3*} usr/lib/postgresql/15/lib/{bitcode,llvmjit*} var/run
  ln -s ../run var/run
  install -D -t usr/local/bin "$tests/servers/start-server"
  # Each belongs to the server's own user, whom a sandbox does not have.
  install -d -o 999 -g 999 -m 1777 var/lib/postgresql/data var/lib/mysql run/mysqld
  install -d -o 999 -g 999 -m 3777 run/postgresql
  install -d -o 999 -g 999 data
  echo "listen_addresses = '*'" >>usr/share/postgresql/15/postgresql.conf.sample
}

# What the conformance suite uses of the host image, for a cluster.
make_tools() {
  extract bash mawk git curl procps util-linux diffutils tar make python3 nodejs gcc libc6-dev
}

("make_$kind")
tar -C "$tree" --numeric-owner -cf "$target.part" .
mv "$target.part" "$target"
