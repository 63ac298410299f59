#!/usr/bin/env bash
# Measures Cordon against what it replaces, side by side, on engines of its own.
#
#   [ENGINES='podman docker'] [BASELINE=another/cordon] bench.sh [GROUP...]
#
# The groups are cold, profile, warm, output, memory, baseline, download, fetch, service, cells, pool,
# projects, floor, copy, large-copy, defaults, resolve, tool, review and agents. ENGINES=kubernetes has
# rows of its own, and needs one run of test.sh first.
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

install_test_packages
install_packages bubblewrap socat ripgrep postgresql make python3 python3-venv maven default-jdk-headless golang-go
command -v npm >/dev/null || install_packages nodejs npm
build_tests "$root/build" bench
[[ -d $root/build/peers/node_modules ]] || npm install --prefix "$root/build/peers" --ignore-scripts \
  --no-audit --no-fund --loglevel=error @anthropic-ai/sandbox-runtime@0.0.84 >&2
rm -f "$root/build/baseline"
[[ -z ${BASELINE:-} ]] || cp "$BASELINE" "$root/build/baseline"
if [[ ${ENGINES:-} == kubernetes ]]; then
  as_root "$root/scripts/with-cluster.sh" "$root/scripts/on-engine.sh" kubernetes "$root/build/bench"
  exit
fi
on_each_engine "${ENGINES:-podman podman-rootless docker}" bench "$@"
