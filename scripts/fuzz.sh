#!/usr/bin/env bash
# Runs each libFuzzer target in turn, a minute each unless arguments for libFuzzer say otherwise.
# Corpora and findings stay in build/fuzzing/corpus. --unoptimized shares the build of sanitize.sh,
# which saves minutes of compiling but runs far slower.
#
#   fuzz.sh [--unoptimized] [-max_total_time=600 | -runs=20000 ...]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

install_test_packages
install_clang
if [[ ${1:-} == --unoptimized ]]; then
  shift
  build=$root/build/address
  build_with_asan "$build" fuzz
else
  build=$root/build/fuzzing
  build_with_asan "$build" fuzz -O1
fi
(($#)) || set -- -max_total_time=60

for seeds in "$root"/tests/fuzz/seeds/*; do
  target=$(basename "$seeds")
  corpus=$build/corpus/$target
  mkdir -p "$corpus"
  CORDON_FUZZ_TARGET=$target "$build/fuzz" -timeout=20 -max_len=4096 \
    "-artifact_prefix=$corpus-" "$@" "$corpus" "$seeds" 2>"$corpus.log" ||
    die "$target: $(tail -n 60 "$corpus.log")"
  echo "$target: $(tail -n 1 "$corpus.log")"
done
