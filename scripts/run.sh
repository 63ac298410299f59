#!/usr/bin/env bash
# Installs what is missing, builds build/cordon, and runs it with this script's arguments.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

build_cordon </dev/null
if ! command -v podman >/dev/null && ! usable_engine >/dev/null; then
  install_podman
fi
exec "$root/build/cordon" "$@"
