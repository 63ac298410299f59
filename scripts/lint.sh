#!/usr/bin/env bash
# Checks format and lint. It needs a configured build folder with tests: lint.sh [FOLDER]
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}

mapfile -t sources < <(find include src tests -name '*.[ch]pp' -not -path '*/node_modules/*' | sort)
clang-format --dry-run --Werror "${sources[@]}"
scripts/check-layers.sh
shellcheck --external-sources .ci/run scripts/*.sh scripts/lib/*.sh tests/{package,vm}/*.sh \
  .github/actions/*/*.sh tests/python/run.sh tests/servers/start-server src/verify/hooks/*.sh
flake8 --max-line-length=120 tests/support tests/conformance src/verify/hooks
mypy --cache-dir=/dev/null --strict src/verify/hooks
"$build/python/bin/zizmor" --quiet --offline .github
if [[ -x $build/conda/actionlint/bin/actionlint ]]; then
  "$build/conda/actionlint/bin/actionlint" .github/workflows/*.yml
else
  echo "lint: without micromamba there is no actionlint" >&2
fi
for check in check "format --check"; do
  # shellcheck disable=SC2086
  "$build/python/bin/ruff" $check --quiet --no-cache --config src/python/pyproject.toml src/python tests/python tests/steps
done
"$build/python/bin/mypy" --cache-dir=/dev/null --config-file src/python/pyproject.toml src/python
tests/clients/node_modules/.bin/tsc --noEmit --allowJs --strict --skipLibCheck --target es2022 \
  --module node16 --typeRoots tests/clients/node_modules/@types --types node src/verify/hooks/node.cjs
rubocop --cache false --format quiet src/verify/hooks
phpcs -q --standard=PSR12 src/verify/hooks/*.php
mypy --cache-dir=/dev/null --check-untyped-defs tests/support
(cd tests/clients && node_modules/.bin/eslint .)
tests/clients/node_modules/.bin/eslint --config tests/clients/eslint.config.mjs src
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' "$build/compile_commands.json" | grep -v /embedded_ | sort -u |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy --quiet --config-file=.clang-tidy -p "$build" \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v 'warnings\? generated' >&2)
echo "lint: ${#sources[@]} C++ files and the scripts are clean"
