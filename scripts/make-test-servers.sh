#!/usr/bin/env bash
# Makes a root file system with PostgreSQL, MariaDB and Redis that is laid out as their official
# images are, unless FILE exists. It needs root and Debian's packages, but no image registry.
#
#   make-test-servers.sh FILE.tar
set -euo pipefail
target=$1
[[ ! -s $target ]] || exit 0
tree=$(mktemp -d)
trap 'rm -rf --one-file-system "$tree"' EXIT
chmod 755 "$tree"

packages=(base-files base-passwd bash dash coreutils findutils grep sed mawk libc-bin hostname
  postgresql-15 mariadb-server redis-server)
mmdebstrap --quiet --variant=extract --include="${packages[*]}" bookworm "$tree"
install -D -t "$tree/usr/local/bin" "$(dirname "$0")/../tests/servers/start-server"
(
  cd "$tree"
  rm -rf usr/share/{doc,man,locale,perl} usr/lib/*/{perl,gconv,libLLVM*,libz3*} \
    usr/lib/postgresql/15/lib/{bitcode,llvmjit*}
  ln -s mawk usr/bin/awk
  rm -rf var/run && ln -s ../run var/run
  # Each belongs to the server's own user, whom a sandbox does not have.
  install -d -o 999 -g 999 -m 1777 var/lib/postgresql/data var/lib/mysql run/mysqld
  install -d -o 999 -g 999 -m 3777 run/postgresql
  install -d -o 999 -g 999 data
  echo "listen_addresses = '*'" >>usr/share/postgresql/15/postgresql.conf.sample
)
tar -C "$tree" --numeric-owner -cf "$target.part" .
mv "$target.part" "$target"
