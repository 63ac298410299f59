# shellcheck shell=bash
# Installing packages and building, for the scripts that source this. All output goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() { printf '%s: %s\n' "$(basename "$0")" "$*" >&2; }

die() {
  say "$@"
  exit 125
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this step needs root, and there is no sudo: $*"
    sudo "$@"
  fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

refresh_package_lists() {
  command -v apt-get >/dev/null ||
    die "this script installs with apt; docs/development.md lists what other systems need"
  [[ -n ${package_lists_are_fresh:-} ]] || as_root apt-get update -qq >&2 </dev/null
  package_lists_are_fresh=1
}

install_packages() {
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  refresh_package_lists
  say "installing ${missing[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# from_conda_forge NAME PACKAGE...: into build/conda/NAME.
from_conda_forge() {
  local folder=$root/build/conda/$1
  shift
  [[ ! -d $folder ]] || return 0
  command -v micromamba >/dev/null || die "this needs micromamba, to install $*"
  say "installing $* from conda-forge into $folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" >&2 ||
    { rm -rf "$folder" && die "micromamba failed"; }
}

# apt_with_sources FOLDER LINE...: sets apt_options to those for lists of their own, which leave the
# machine's as they are, and fetches the lists.
apt_with_sources() {
  local folder=$1
  shift
  mkdir -p "$folder/lists"
  chmod 755 "$folder"
  printf '%s\n' "$@" >"$folder/sources.list"
  apt_options=(-o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o "Dir::State::Lists=$folder/lists"
    -o APT::Sandbox::User=root)
  apt-get "${apt_options[@]}" update -qq >&2
}

# The distribution's plain libboost-dev may be older than 1.81, so ask for a version by name. The
# oldest that will do is the best packaged: Debian 13 has 1.88 too, but without its Process library.
install_boost() {
  local version
  version=$(sed -n 's/^#define BOOST_LIB_VERSION "1_\([0-9]*\).*/\1/p' \
    /usr/include/boost/version.hpp 2>/dev/null) || true
  if ((${version:-0} < 81)); then
    refresh_package_lists
    version=$(apt-cache pkgnames libboost-json | sed -n 's/^libboost-json1\.\([0-9]*\)-dev$/\1/p' |
      sort -n | awk '$1 >= 81 && !found++')
    [[ -n $version ]] || die "Boost 1.81 is needed: use Debian 12, Ubuntu 24.04 or later"
  fi
  install_packages libboost-{json,filesystem,url}"1.$version-dev"
  ((version < 86)) || install_packages "libboost-process1.$version-dev"
}

libraries=(libcxxopts-dev libspdlog-dev libyaml-cpp-dev libseccomp-dev libsodium-dev libpugixml-dev
  libtomlplusplus-dev libarchive-dev libssl-dev zlib1g-dev libutf8proc-dev)

install_build_packages() {
  install_packages g++ cmake ninja-build pkg-config git "${libraries[@]}"
  install_boost
}

install_podman() { install_packages podman runc conmon uidmap slirp4netns fuse-overlayfs; }

# What with-engines.sh and the programs of tests/ need.
install_test_packages() {
  install_build_packages
  install_podman
  install_packages libgtest-dev busybox-static iproute2
  [[ -x /usr/sbin/dockerd || -x /usr/bin/dockerd ]] || install_packages docker.io
  command -v docker >/dev/null || install_packages docker-cli
}

# Into build/gvisor. Debian 12 has a version that works only in its backports, which this does not
# add to the machine's sources.
install_gvisor() {
  local folder=$root/build/gvisor lists apt_options=(-o APT::Sandbox::User=root)
  [[ ! -x $folder/usr/bin/runsc ]] || return 0
  say "installing gVisor into $folder"
  lists=$(mktemp -d)
  if grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    apt_with_sources "$lists" "deb http://deb.debian.org/debian bookworm-backports main"
  else
    refresh_package_lists
  fi
  (cd "$lists" && apt-get "${apt_options[@]}" download -qq runsc >&2)
  mkdir -p "$folder"
  dpkg --extract "$lists"/runsc_*.deb "$folder"
  rm -rf "$lists"
}

install_clang() {
  command -v clang++ >/dev/null || install_packages clang
  install_packages "libclang-rt-$(clang++ -dumpversion | cut -d. -f1)-dev"
}

# Prints the first of podman and docker that answers.
usable_engine() {
  local engine
  for engine in podman docker; do
    if timeout 20 "$engine" ps >/dev/null 2>&1; then
      echo "$engine"
      return
    fi
  done
  return 1
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local folder=$1 generator=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >&2
}

# build_tests FOLDER TARGET [CMAKE OPTION...]
build_tests() {
  local folder=$1 target=$2
  shift 2
  configure "$folder" -DCORDON_BUILD_TESTS=ON -DCORDON_WERROR=ON "$@"
  cmake --build "$folder" --target "$target" --parallel "$(nproc)" >&2
}

# build_with_asan FOLDER TARGET [COMPILER FLAG]: for the sanitized tests and the fuzzers alike.
build_with_asan() {
  build_tests "$1" "$2" -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
    "-DCMAKE_CXX_FLAGS=-gline-tables-only ${3:-}" -DCORDON_SANITIZE=address,undefined,fuzzer-no-link
}

# on_each_engine 'NAME...' PROGRAM [ARGUMENT...]: starts the engines, and runs build/PROGRAM on
# each in turn.
on_each_engine() {
  # shellcheck disable=SC2016
  as_root "$root/scripts/with-engines.sh" bash -c '
    root=$1 names=$2 program=$3 status=0
    shift 3
    rivals=()
    for rival in "$root"/build/{baseline,peers}; do [[ ! -e $rival ]] || rivals+=(--copy "$rival"); done
    for name in $names; do
      printf "\n## %s\n\n" "$name"
      "$root/scripts/on-engine.sh" "$name" --copy "$root/build/cordon" "${rivals[@]}" \
        --copy "$root/src/python/cordon_sandbox" --copy "$root/build/$program" "./$program" "$@" || status=1
    done
    exit $status' - "$root" "$@"
}

# build_cordon [FOLDER]: builds build/cordon, and says nothing if it is up to date.
# shellcheck disable=SC2120
build_cordon() {
  local folder=${1:-$root/build} log
  if [[ ! -x $folder/cordon ]]; then
    install_build_packages
    say "building $folder/cordon"
    # A warning that only another compiler gives must not stop a user.
    configure "$folder" -DCORDON_WERROR=OFF
    cmake --build "$folder" --target cordon_cli --parallel "$(nproc)" >&2
  else
    log=$(cmake --build "$folder" --target cordon_cli --parallel "$(nproc)" 2>&1) ||
      die "the build failed:"$'\n'"$log"
  fi
}
