#!/usr/bin/env bash
# Starts a Kubernetes cluster of one node in private namespaces, runs a command, and removes it all.
# It needs root and cgroup v1, has no way out, and changes no setting of the machine. Inside the
# command, `on-engine.sh kubernetes` runs a program whose kubectl has only the Role that Cordon
# ships, in a namespace at the restricted level. Its `kubectl-admin` may do anything.
#
#   with-cluster.sh COMMAND...
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
((EUID == 0)) || die "the test cluster needs root"
programs=$root/build/conda/kubernetes/bin
[[ -x $programs/kubelet && -s $root/build/test-tools.tar ]] ||
  die "scripts/test.sh installs Kubernetes and makes the tests' image"

CORDON_TEST_ENGINES=$(mktemp -d /tmp/cordon-cluster.XXXXXX)
export CORDON_TEST_ENGINES
state=$CORDON_TEST_ENGINES/kubernetes
system_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
hierarchies=(cpu cpuacct cpuset memory devices freezer blkio pids systemd unified)
cgroups=()

await() {
  local deadline=$((SECONDS + 120))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || die "no success of '$*': $(tail -n 5 "$state"/node.log "$state"/log/*)"
    sleep 0.2
  done
}

remove_cgroup() { [[ ! -e $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }

stop_cluster() {
  set +e
  if [[ -n ${launcher:-} ]]; then
    kill -KILL "${node:-$launcher}"
    wait "$launcher"
  fi 2>/dev/null
  for cgroup in "${cgroups[@]}"; do await remove_cgroup "$cgroup"; done
  rm -rf --one-file-system "$CORDON_TEST_ENGINES"
}
trap stop_cluster EXIT

# write_kubeconfig FILE NAMESPACE USER
write_kubeconfig() {
  cat >"$state/$1" <<END
---
{apiVersion: v1, kind: Config, current-context: test, users: [{name: test, user: $3}],
 clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $state/tls.crt}}],
 contexts: [{name: test, context: {cluster: test, user: test, namespace: $2}}]}
END
}

start_node() {
  local name parent
  # The node takes each of these for the root of its hierarchy.
  for name in "${hierarchies[@]}"; do
    parent=$(sed -En "s/^[0-9]+:(name=)?${name#unified}:(.*)/\2/p" /proc/self/cgroup)
    cgroups+=("/sys/fs/cgroup/$name${parent%/}/${CORDON_TEST_ENGINES##*/}")
    mkdir "${cgroups[-1]}"
    [[ $name != cpuset ]] || cp "${cgroups[-1]}"/../cpuset.{cpus,mems} "${cgroups[-1]}"
  done
  (
    for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
    cd "$state"
    exec env -i "PATH=$programs:$system_path" "HOME=$state/home" unshare --net --mount --pid --uts \
      --ipc --cgroup --mount-proc --kill-child "$root/scripts/lib/node.sh" "${hierarchies[@]}"
  ) </dev/null &>"$state/node.log" &
  launcher=$!
  await test -s "$state/log/etcd"
  node=$(pgrep --parent "$launcher")
  printf '#!/bin/sh\nexec nsenter --target %s --net %s/kubectl "$@"\n' "$node" "$programs" >"$state/bin/kubectl"
  printf '#!/bin/sh\nexec %s/bin/kubectl --kubeconfig=%s/admin.yaml "$@"\n' "$state" "$state" >"$state/bin/kubectl-admin"
  printf '#!/bin/sh\nexec nsenter --target %s --all "$@"\n' "$node" >"$state/bin/on-node"
  chmod +x "$state"/bin/*
}

# import_image NAME FILES.tar [COMMAND AS JSON]
import_image() {
  local folder
  folder=$(mktemp -d "$state/tmp/image.XXXXXX")
  ln -s "$2" "$folder/layer.tar"
  printf '{"architecture": "%s", "os": "linux", "config": {"Cmd": %s},
    "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' "$(dpkg --print-architecture)" \
    "${3:-null}" "$(sha256sum <"$2" | cut -c 1-64)" >"$folder/config.json"
  printf '[{"Config": "config.json", "RepoTags": ["%s:latest"], "Layers": ["layer.tar"]}]' "$1" \
    >"$folder/manifest.json"
  tar -C "$folder" -ch manifest.json config.json layer.tar |
    "$state/bin/on-node" ctr --namespace k8s.io images import - >/dev/null
}

import_images() {
  install -D -t "$state/busybox/bin" /bin/busybox
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "$state/busybox/bin/$applet"; done
  tar -C "$state/busybox" -cf "$state/busybox.tar" .
  await "$state/bin/on-node" ctr version
  import_image localhost/pause "$state/busybox.tar" '["/bin/sh", "-c", "trap exit TERM; sleep 1000000 & wait"]'
  import_image localhost/cordon-test-busybox "$state/busybox.tar"
  import_image localhost/cordon-test-tools "$root/build/test-tools.tar"
}

admin() { HOME=$state/home "$state/bin/kubectl-admin" "$@"; }
has_no_taint() { [[ $(admin get node localhost --output 'jsonpath={.kind}{.spec.taints}') == Node ]]; }

mkdir -p "$state"/{bin,home,tmp}
# One key serves the server, its administrator and its tokens.
openssl req -x509 -newkey rsa:2048 -nodes -keyout "$state/tls.key" -out "$state/tls.crt" \
  -subj /O=system:masters/CN=admin -addext subjectAltName=IP:127.0.0.1,IP:10.244.0.1,DNS:localhost 2>/dev/null
write_kubeconfig admin.yaml cordon "{client-certificate: $state/tls.crt, client-key: $state/tls.key}"
start_node
import_images
await admin create namespace cordon
admin label namespace cordon pod-security.kubernetes.io/enforce=restricted >/dev/null
admin apply --filename "$root/images/cordon/role.yaml" >/dev/null
write_kubeconfig cordon.yaml cordon "{token: $(admin create token cordon --duration 24h)}"
await admin get serviceaccount default
await has_no_taint

echo root >"$state/user"
printf '%s\n' "HOME=$state/home" "TMPDIR=$state/tmp" "PATH=$state/bin:$system_path" \
  CORDON_ENGINE=kubernetes "KUBECONFIG=$state/cordon.yaml" >"$state/env"
"$@"
is_empty() { [[ -z $(admin get jobs,pods,configmaps --all-namespaces --selector cordon.run --output name) ]]; }
await is_empty
