#!/usr/bin/env bash
# Installs what is missing, builds everything, starts engines of its own, and runs lint and every
# test through CTest. Its arguments go to CTest: test.sh -R docker
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

# from_conda_forge NAME PACKAGE...
from_conda_forge() {
  local folder=$root/build/conda/$1
  shift
  [[ ! -d $folder ]] || return 0
  say "installing $* from conda-forge into $folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" >&2 ||
    { rm -rf "$folder" && die "micromamba failed"; }
}

install_test_packages
install_clang
install_packages clang-format clang-tidy shellcheck flake8 mypy make python3 openssl \
  mmdebstrap debian-archive-keyring dpkg-dev file groff-base zsh
command -v npm >/dev/null || install_packages nodejs npm
npm --prefix "$root/tests/clients" ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
if command -v micromamba >/dev/null; then
  from_conda_forge engines podman=5 docker-cli=29
  from_conda_forge boost libboost-devel
else
  say "there is no micromamba, so Podman 5, the Docker 29 client and a new Boost are not tested"
fi

build_tests "$root/build" all
# One more than there are cores, because the suites also wait for engines and deadlines.
as_root env "PATH=$PATH:/usr/sbin" "$root/scripts/with-engines.sh" \
  ctest --test-dir "$root/build" --output-on-failure --no-tests=error \
  --parallel "$(($(nproc) + 1))" "$@"
