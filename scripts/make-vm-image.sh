#!/usr/bin/env bash
# Makes the disk, the kernel and the key of the tests' virtual machine in FOLDER, unless they are
# there: Debian 13 with systemd, Podman, Docker, AppArmor and SELinux. It needs root.
#
#   make-vm-image.sh FOLDER
set -euo pipefail
# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$0")/lib/setup.sh"
folder=$1
install_packages qemu-system-x86 qemu-utils openssh-client mmdebstrap e2fsprogs
[[ ! -s $folder/disk ]] || exit 0
rm -rf --one-file-system "$folder"
mkdir -p "$folder"
tree=$folder/tree

packages=(systemd-sysv udev dbus-user-session libpam-systemd linux-image-cloud-amd64 tiny-initramfs openssh-server
  podman crun uidmap passt slirp4netns docker.io docker-cli rootlesskit iptables nftables iproute2 apparmor
  selinux-policy-default policycoreutils ca-certificates git curl procps python3 gcc libc6-dev make busybox-static)
mmdebstrap --quiet --variant=apt --include="${packages[*]}" --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' trixie "$tree" http://deb.debian.org/debian

ssh-keygen -q -t ed25519 -N '' -f "$folder/key"
install -D -m 644 "$folder/key.pub" "$tree/etc/ssh/test_keys"
echo 'AuthorizedKeysFile /etc/ssh/test_keys' >"$tree/etc/ssh/sshd_config.d/test.conf"
echo guest >"$tree/etc/hostname"
echo '127.0.0.1 localhost guest' >"$tree/etc/hosts"
echo 'nameserver 10.0.2.3' >"$tree/etc/resolv.conf"
printf '[Match]\nType=ether\nKind=!*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' \
  >"$tree/etc/systemd/network/wired.network"
cat >"$tree/etc/systemd/user/docker.service" <<'END'
[Unit]
ConditionUser=docker-rootless
[Service]
Environment=PATH=/usr/share/docker.io/contrib:/usr/sbin:/usr/bin
ExecStart=/usr/share/docker.io/contrib/dockerd-rootless.sh
Type=notify
NotifyAccess=all
Delegate=yes
LimitNOFILE=infinity
LimitNPROC=infinity
TimeoutSec=0
END
# shellcheck disable=SC2016
chroot "$tree" bash -ec '
  for user in podman-rootless docker-rootless; do useradd --create-home --password "*" $user; done
  useradd --create-home --password "*" --groups docker --no-user-group --gid users docker
  mkdir -p /var/lib/systemd/linger
  touch /var/lib/systemd/linger/{podman,docker}-rootless
  systemctl --quiet enable systemd-networkd
  systemctl --quiet mask systemd-networkd-wait-online apt-daily{,-upgrade}.timer
  sed -i "s/^SELINUX=.*/SELINUX=enforcing/" /etc/selinux/config
  mktirfs -o /initrd -m no -M no --include-modules=virtio_pci,virtio_blk,ext4 "$(ls /lib/modules)"
  setfiles -F -m -c /etc/selinux/default/policy/policy.* /etc/selinux/default/contexts/files/file_contexts /' >&2
mv "$tree/initrd" "$folder/initrd"
cp "$tree"/boot/vmlinuz-* "$folder/kernel"
mkfs.ext4 -q -d "$tree" "$folder/disk.part" 12G
rm -rf --one-file-system "$tree"
mv "$folder/disk.part" "$folder/disk"
