#!/usr/bin/env bash
# Boots the tests' virtual machine with one security module enforcing, runs a command, and throws
# the machine away. It is emulated, has no way out, and sees none of this machine's files. Inside the
# command, on-vm.sh runs a program there, and DOCKER_HOST leads to its Docker.
#
#   with-vm.sh apparmor|selinux COMMAND...
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
module=$1
shift
image=$root/build/vm
"$root/scripts/make-vm-image.sh" "$image"

CORDON_TEST_VM=$(mktemp -d /tmp/cordon-vm.XXXXXX)
state=$CORDON_TEST_VM
export CORDON_TEST_VM DOCKER_HOST=unix://$state/docker.sock
started=()
trap 'kill "${started[@]}"; wait; rm -rf "$state"' EXIT

port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
cat >"$state/ssh" <<END
HostName 127.0.0.1
Port $port
IdentityFile $image/key
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
BatchMode yes
LogLevel ERROR
END
# At fixed addresses a program is translated once and not at each start, which halves its time.
TMPDIR=/var/tmp qemu-system-x86_64 -accel tcg,thread=multi -cpu Nehalem -smp "$(nproc)" -m 4G -nodefaults \
  -display none -no-reboot -serial "file:$state/console" -kernel "$image/kernel" -initrd "$image/initrd" \
  -append "root=/dev/vda rw console=ttyS0 mitigations=off init_on_alloc=0 norandmaps security=$module" \
  -drive "file=$image/disk,format=raw,if=virtio,snapshot=on,cache=unsafe" -device virtio-rng-pci \
  -nic "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:$port-10.0.2.15:22" </dev/null &
started+=($!)

guest() { ssh -F "$state/ssh" -o ConnectTimeout=20 "$1@guest" "${@:2}"; }
deadline=$((SECONDS + 600))
until guest root true 2>/dev/null; do
  if ((SECONDS > deadline)) || ! kill -0 "${started[0]}"; then
    die "the machine did not come up: $(tail -n 30 "$state/console")"
  fi
  sleep 1
done
guest root 'systemctl is-system-running --wait >/dev/null; systemctl start docker'
guest docker-rootless systemctl --user start docker
if [[ $module == selinux ]]; then
  [[ $(guest root getenforce) == Enforcing ]] || die "SELinux is not enforcing"
else
  guest root aa-enabled --quiet || die "AppArmor is not enforcing"
fi
ssh -F "$state/ssh" -N -L "$state/docker.sock:/run/docker.sock" root@guest &
started+=($!)
for name in podman podman-rootless docker docker-rootless; do
  "$root/scripts/on-vm.sh" "$name" --copy "$root/scripts" scripts/setup-sandbox.sh \
    --busybox --tag localhost/cordon-test-busybox >"$state/log" 2>&1 || die "$name does not work: $(<"$state/log")"
done
"$@"
