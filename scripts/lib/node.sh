#!/usr/bin/env bash
# PID 1 of the test cluster's one node, which with-cluster.sh starts in namespaces of its own, in the
# folder that holds its files. When this ends, the kernel ends every daemon and pod.
set -euo pipefail
(($$ == 1)) || exit 125
state=$PWD
address=10.244.0.1

# A bridge for the pods, with no way out.
hostname localhost
ip link set lo up
ip link add cni0 up type bridge
ip address add "$address/24" dev cni0

mount -t sysfs sysfs /sys
for folder in /sys/fs/cgroup /run /var/lib /var/log; do mount -t tmpfs tmpfs "$folder"; done
for name in "$@"; do
  mkdir "/sys/fs/cgroup/$name"
  case $name in
    unified) how=(-t cgroup2) ;;
    systemd) how=(-t cgroup -o "none,name=systemd") ;;
    *) how=(-t cgroup -o "$name") ;;
  esac
  mount "${how[@]}" cgroup "/sys/fs/cgroup/$name"
done
# The kubelet wants these settings of the whole machine. It is shown files that say so.
while read -r name value; do
  echo "$value" >"/run/${name//\//.}"
  mount --bind "/run/${name//\//.}" "/proc/sys/$name"
done <<END
vm/overcommit_memory 1
vm/panic_on_oom 0
kernel/panic 10
kernel/panic_on_oops 1
kernel/keys/root_maxkeys 1000000
kernel/keys/root_maxbytes 25000000
END
mount --make-rshared /

mkdir cni log
cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "dataDir": "/run/ipam"}}]}
END
cat >containerd.toml <<END
version = 2
root = "$state/containerd"
[plugins]
"io.containerd.internal.v1.opt".path = "$state/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause"
restrict_oom_score_adj = true
disable_apparmor = true
stream_server_address = "127.0.0.1"
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$state/cni"}
END
# No image is collected, since none could be pulled again.
cat >kubelet.yaml <<END
---
{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, address: 127.0.0.1, healthzPort: 0,
 tlsCertFile: $state/tls.crt, tlsPrivateKeyFile: $state/tls.key,
 authentication: {x509: {clientCAFile: $state/tls.crt}},
 containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock", cgroupDriver: cgroupfs,
 failCgroupV1: false, failSwapOn: false, protectKernelDefaults: true, oomScoreAdj: 0,
 maxOpenFiles: $(ulimit -Hn), makeIPTablesUtilChains: false, resolvConf: "", podPidsLimit: 1024,
 podLogsDir: $state/pod-logs, volumePluginDir: $state/plugins, imageGCHighThresholdPercent: 100,
 evictionHard: {memory.available: 100Mi}}
END

start() { "$@" &>"log/$1" & }
start containerd --config containerd.toml
start etcd --data-dir /run/etcd
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$address" \
  --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --authorization-mode=RBAC \
  --tls-cert-file=tls.crt --tls-private-key-file=tls.key --client-ca-file=tls.crt \
  --kubelet-client-certificate=tls.crt --kubelet-client-key=tls.key \
  --kubelet-certificate-authority=tls.crt --kubelet-preferred-address-types=Hostname \
  --service-account-issuer=https://localhost --service-account-key-file=tls.key \
  --service-account-signing-key-file=tls.key
until kubectl --kubeconfig=admin.yaml get --raw /readyz &>/dev/null; do sleep 0.2; done
for program in kube-controller-manager kube-scheduler; do
  more=()
  [[ $program == kube-scheduler ]] || more=(--root-ca-file=tls.crt --flex-volume-plugin-dir=plugins)
  start "$program" --kubeconfig=admin.yaml --leader-elect=false --secure-port=0 "${more[@]}"
done
start kubelet --kubeconfig=admin.yaml --config=kubelet.yaml --root-dir="$state/kubelet" --node-ip="$address"
wait
