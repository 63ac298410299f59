#!/usr/bin/busybox sh
# shellcheck shell=sh
# The first process of arm64.sh's machine. When it ends, so does the machine.
set -e
export PATH=/usr/sbin:/usr/bin:/applets HOME=/root CORDON_TEST_PROBE=120s CORDON_IMAGE=localhost/busybox
if [ ! -e /applets ]; then
  # A container cannot pivot away from the first root.
  busybox mkdir -p /applets /next /proc /sys /dev /tmp /run /var/tmp /root
  /usr/bin/busybox --install -s /applets
  mount -t tmpfs tmpfs /next
  for entry in /*; do [ "$entry" = /next ] || cp -a "$entry" /next; done
  exec switch_root /next /init
fi
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir -p /dev/shm /image/bin /image/tmp /project
insmod /overlay.ko
echo root:x:0:0::/root:/bin/sh >/etc/passwd
printf '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n' >/etc/containers/containers.conf
cp /usr/bin/busybox /image/bin
for applet in $(busybox --list); do [ "$applet" = busybox ] || ln -s busybox "/image/bin/$applet"; done
tar -C /image -c . | podman import --quiet - "$CORDON_IMAGE"

cd /project
cordon doctor
# shellcheck disable=SC2016
cordon run --require-full --user 1000:1000 --mount-rw /tmp:/shared -c '
  refused() { if "$@" 2> /dev/null; then echo "not refused: $*"; exit 1; fi; }
  [ "$(uname -m)" = aarch64 ] && touch /shared/file && mkdir /shared/folder && chmod 2755 /shared/folder || exit
  refused unshare -U true
  refused renice -n 5 -p 1
  refused taskset -p 1 1
  refused chmod 4755 /shared/file'
status=0
cordon run --no-spawn -c '(true); exit 0' 2>&1 | grep fork || status=1
[ "$status" = 0 ]
echo all passed
