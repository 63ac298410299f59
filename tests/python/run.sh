#!/usr/bin/env bash
# Installs the package into a new virtual environment outside the checkout, and runs pytest there.
# With --compile it comes from a git URL, and its build compiles the program.
#
#   run.sh BUILD_FOLDER [--compile] [PYTEST ARGUMENT...]
set -euo pipefail

tests=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$tests/../.." && pwd)
build=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$build/python/bin/python" -m venv --without-pip venv
# The harnesses and the build's back end are installed once, for all runs.
echo "$build"/python/lib/python3*/site-packages >"$(echo venv/lib/python3*/site-packages)/shared.pth"
install=(env PYTHONDONTWRITEBYTECODE=1 "$build/python/bin/uv" pip install --quiet --offline --no-cache --no-build-isolation --python venv)
if [[ ${1:-} == --compile ]]; then
  shift
  "${install[@]}" "git+file://$root#subdirectory=src/python"
else
  CORDON_PROGRAM=$build/cordon "${install[@]}" "$root/src/python"
fi
export PATH=$work/venv/bin:$PATH CORDON_TEST_BARE=$build/test-bare.tar PYTHONPYCACHEPREFIX=$build/python/compiled
export HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True
python -m pytest -q -p no:cacheprovider --rootdir "$tests" -c "$tests/pytest.ini" "$tests" "$@"
