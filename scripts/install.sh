#!/usr/bin/env bash
# Builds Cordon, and installs the program into PREFIX/bin. It first installs with apt what the build
# lacks, and Podman if no engine works.
#
#   install.sh [PREFIX]     by default /usr/local
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
prefix=${1:-/usr/local}

build_cordon
usable_engine >/dev/null || install_podman
install -D -s -t "$prefix/bin" "$root/build/cordon" 2>/dev/null ||
  as_root install -D -s -t "$prefix/bin" "$root/build/cordon"
say "installed $prefix/bin/cordon"
