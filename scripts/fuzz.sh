#!/usr/bin/env bash
# Runs each libFuzzer target in turn, a minute each unless arguments for libFuzzer say otherwise.
# Corpora and findings stay in build/address/corpus.
#
#   fuzz.sh [-max_total_time=600 | -runs=20000 ...]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
(($#)) || set -- -max_total_time=60

install_test_packages
install_clang
build_with_asan fuzz
for seeds in "$root"/tests/fuzz/seeds/*; do
  target=$(basename "$seeds")
  corpus=$root/build/address/corpus/$target
  mkdir -p "$corpus"
  CORDON_FUZZ_TARGET=$target "$root/build/address/fuzz" -timeout=20 -max_len=4096 \
    "-artifact_prefix=$corpus-" "$@" "$corpus" "$seeds" 2>"$corpus.log" ||
    die "$target: $(tail -n 60 "$corpus.log")"
  echo "$target: $(tail -n 1 "$corpus.log")"
done
