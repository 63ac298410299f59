#!/usr/bin/env bash
# Starts engines with stores of their own, runs a command, then stops them and deletes all that
# they stored. Needs root. Inside the command, on-engine.sh runs a program against one of them.
#
#   with-engines.sh [--only-podman] COMMAND...
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
((EUID == 0)) || die "the test engines need root"

# Short, because it holds sockets, and open to the rootless user.
CORDON_TEST_ENGINES=$(mktemp -d /tmp/cordon-engines.XXXXXX)
export CORDON_TEST_ENGINES
state=$CORDON_TEST_ENGINES
chmod 755 "$state"
system_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
gvisor=$root/build/gvisor/usr/bin/runsc
bridge=cordon${state##*.}
on() { "$root/scripts/on-engine.sh" "$@"; }

stop_engines() {
  set +e
  local name mount
  for name in podman podman-rootless podman5; do
    [[ -f $state/$name/env ]] && on "$name" podman rm --all --force --time=0 >/dev/null 2>&1
  done
  # Rootless Podman keeps one process for its namespaces. This ends it.
  [[ -f $state/podman-rootless/env ]] && on podman-rootless podman system migrate >/dev/null 2>&1
  if [[ -n ${dockerd_pid:-} ]]; then
    kill "$dockerd_pid"
    wait "$dockerd_pid"
  fi
  ip link delete "$bridge" 2>/dev/null
  findmnt --raw --noheadings --output TARGET | grep "^$state/" | sort -r |
    while read -r mount; do umount --lazy "$mount"; done
  rm -rf --one-file-system "$state"
}
trap stop_engines EXIT

# describe NAME USER [VARIABLE=VALUE...]: the environment that on-engine.sh gives a program.
describe() {
  local folder=$state/$1 user=$2
  shift 2
  install -d -o "$user" "$folder" "$folder"/{home,tmp}
  install -d -o "$user" -m 700 "$folder/run"
  echo "$user" >"$folder/user"
  printf '%s\n' "HOME=$folder/home" "TMPDIR=$folder/tmp" "PATH=$system_path" "$@" >"$folder/env"
}

describe_rootful_podman() {
  local name=$1 folder=$state/$1
  shift
  describe "$name" root CORDON_ENGINE=podman "CONTAINERS_STORAGE_CONF=$folder/storage.conf" \
    "CONTAINERS_CONF=$folder/containers.conf" "$@"
  printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
    "$folder/store" "$folder/run/store" >"$folder/storage.conf"
  printf '[engine]\ntmp_dir = "%s"\nlock_type = "file"\nruntimes.runsc = ["%s"]\n' \
    "$folder/run/libpod" "$gvisor" \
    >"$folder/containers.conf"
}

start_docker() {
  local folder=$state/docker
  describe docker root CORDON_ENGINE=docker "DOCKER_HOST=unix://$folder/run/docker.sock"
  # A bridge that leads nowhere, so that a container with a network has an interface to show.
  ip link add "$bridge" type bridge
  ip address add 192.0.2.1/24 dev "$bridge"
  printf '{"runtimes": {"runsc": {"path": "%s", "runtimeArgs": ["--network=none"]}}}' "$gvisor" \
    >"$folder/daemon.json"
  dockerd --config-file "$folder/daemon.json" --iptables=false --ip6tables=false \
    --ip-forward=false --ip-masq=false --bridge="$bridge" \
    --data-root "$folder/store" --exec-root "$folder/run/exec" --pidfile "$folder/run/docker.pid" \
    --host "unix://$folder/run/docker.sock" >"$folder/dockerd.log" 2>&1 </dev/null &
  dockerd_pid=$!
  local deadline=$((SECONDS + 60))
  until on docker docker ps >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "$dockerd_pid" 2>/dev/null; then
      die "dockerd did not start: $(tail -n 20 "$folder/dockerd.log")"
    fi
    sleep 0.1
  done
}

# Podman 5, and the Docker 29 client with the same daemon, if conda-forge's builds are there.
describe_newer_engines() {
  local programs=$root/build/conda/engines/bin
  [[ -x $programs/podman ]] || return 0
  describe_rootful_podman podman5 "PATH=$state/podman5/bin:$system_path"
  describe docker29 root CORDON_ENGINE=docker "PATH=$state/docker29/bin:$system_path" \
    "DOCKER_HOST=unix://$state/docker/run/docker.sock"
  mkdir "$state"/{podman5,docker29}/bin
  ln -s "$programs/podman" "$state/podman5/bin/"
  ln -s "$programs/docker" "$state/docker29/bin/"
  printf 'conmon_path = ["%s"]\nhelper_binaries_dir = ["%s"]\n' "$programs/conmon" \
    "$programs/../lib/podman" >>"$state/podman5/containers.conf"
  engines+=(podman5)
}

start_other_engines() {
  engines+=(podman-rootless docker)
  id cordon-test >/dev/null 2>&1 || useradd --no-create-home --shell /usr/sbin/nologin cordon-test
  # Podman 4.3 never finishes a run if the path of its run folder is longer than 50 characters.
  install -d -o cordon-test -m 700 "$state/xdg"
  describe podman-rootless cordon-test CORDON_ENGINE=podman "XDG_RUNTIME_DIR=$state/xdg"
  start_docker
  describe_newer_engines
}

engines=(podman)
describe_rootful_podman podman
if [[ $1 == --only-podman ]]; then shift; else start_other_engines; fi
for name in "${engines[@]}"; do
  log=$(on "$name" --copy "$root/scripts" scripts/setup-sandbox.sh \
    --busybox --tag localhost/cordon-test-busybox 2>&1) || die "$name does not work: $log"
done
"$@"
# The cases see only what has their own label.
for name in "${engines[@]}"; do
  # shellcheck disable=SC2016
  left=$(on "$name" sh -c '$CORDON_ENGINE ps --all --quiet; $CORDON_ENGINE volume ls --quiet' 2>/dev/null)
  [[ -z $left ]] || die "containers or volumes were left on $name: $left"
done
