#!/usr/bin/env bash
# Puts the program of this action's own ref at $PROGRAM: a tag's from its release, and any other
# ref's from its source.
set -euo pipefail

[[ ! -x $PROGRAM ]] || exit 0
source=$(cd "$ACTION_PATH/../../.." && pwd)
version=$(sed -n 's/^project(cordon VERSION \([0-9.]*\).*/\1/p' "$source/CMakeLists.txt")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if [[ $ACTION_REF == "v$version" ]]; then
  name=cordon-$version-linux-$([[ $RUNNER_ARCH == ARM64 ]] && echo arm64 || echo x86_64)
  for file in "$name.tar.gz" SHA256SUMS; do
    curl --fail --silent --show-error --location --retry 3 --remote-name \
      "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF/$file"
  done
  grep " $name.tar.gz\$" SHA256SUMS | sha256sum --check --quiet
  tar -xf "$name.tar.gz" "$name/bin/cordon"
  install -D "$name/bin/cordon" "$PROGRAM"
else
  # shellcheck source=scripts/lib/setup.sh
  source "$source/scripts/lib/setup.sh"
  build_cordon "$work"
  install -D -s "$work/cordon" "$PROGRAM"
fi
