#!/usr/bin/env bash
# Installs what is missing, builds everything, starts engines of its own, and runs lint and the
# tests through CTest.
#
#   test.sh [--quick | --all] [CTEST OPTION...]
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"

selection=(--label-exclude slow) engines=()
case ${1:-} in
  --quick) selection=(--label-regex quick) && engines=(--only-podman) && shift ;;
  --all) selection=() && shift ;;
esac

install_test_packages
install_clang
install_gvisor
install_packages clang-format clang-tidy shellcheck flake8 mypy rubocop php-codesniffer make python3 openssl \
  mmdebstrap debian-archive-keyring dpkg-dev file patch groff-base zsh git-lfs libcap2-bin wget rsync python3-fusepy
# The real tools of tests/projects. Debian 12 has a current Cargo only under another name.
install_packages python3-pytest python3-venv python3-poetry meson maven default-jdk-headless golang-go
install_packages ruby-rspec phpunit tox python3-django automake
# For the recipes of docs/services.md.
install_packages postgresql redis-server
install_packages docker-registry containernetworking-plugins iptables procps
command -v containerd >/dev/null || install_packages containerd
if [[ ! -x /usr/bin/cargo ]]; then
  refresh_package_lists
  install_packages "$(apt-cache pkgnames cargo | grep -x cargo-web || echo cargo)"
fi
command -v npm >/dev/null || install_packages nodejs npm
[[ $root/tests/clients/node_modules/.package-lock.json -nt $root/tests/clients/package-lock.json ]] ||
  npm --prefix "$root/tests/clients" ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
if command -v micromamba >/dev/null; then
  from_conda_forge engines podman=5 docker-cli=29
  from_conda_forge boost libboost-devel
  from_conda_forge git git
  from_conda_forge tools uv
  from_conda_forge actionlint actionlint
  from_conda_forge python python=3.12
  from_conda_forge kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd
else
  say "there is no micromamba, so Podman 5, the Docker 29 client, Kubernetes, uv, Harbor, a new git and a new Boost are not tested"
fi

# Ruff, mypy, pytest and the harnesses. Harbor needs Python 3.12.
if [[ ! $root/build/python/installed -nt $root/tests/python/requirements.txt ]]; then
  say "installing tests/python/requirements.txt into build/python"
  "$(PATH=$root/build/conda/python/bin:$PATH command -v python3)" -m venv --clear "$root/build/python"
  "$root/build/python/bin/pip" install --quiet --disable-pip-version-check --only-binary :all: uv==0.14.0 >&2
  UV_SYSTEM_CERTS=1 "$root/build/python/bin/uv" pip install --quiet --only-binary :all: \
    --python "$root/build/python" -r "$root/tests/python/requirements.txt" >&2
  touch "$root/build/python/installed"
fi

build_tests "$root/build" all
# One more than there are cores, because the suites also wait for engines and deadlines.
as_root env "PATH=$PATH:/usr/sbin" "$root/scripts/with-engines.sh" "${engines[@]}" \
  ctest --test-dir "$root/build" --output-on-failure --no-tests=error \
  --parallel "$(($(nproc) + 1))" "${selection[@]}" "$@"
