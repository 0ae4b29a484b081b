#!/bin/bash
# Makes root file systems for containers, without a registry.
#
#   rootfs.sh busybox DIR   make a root in DIR from the host's static busybox
#   rootfs.sh debian        print the path of a Debian 12 root with python3
#   rootfs.sh debian-dev    the same, and git, gcc, libc6-dev and nodejs
#
# The Debian roots are built once, as root, from the mirror that apt uses, and are then shared
# through the cache: mount them read-only or copy them. jail.sh and vm.sh have no network, so
# ask for a root once before going in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=cache.sh
. "$(dirname "$0")/cache.sh"
umask 022

die() {
	echo "rootfs.sh: $*" >&2
	exit 1
}

make_busybox() {
	local root=$1 busybox=/bin/busybox
	if [[ ! -x $busybox ]] || ldd "$busybox" >/dev/null 2>&1; then
		die "$busybox is missing or not static: install busybox-static"
	fi
	mkdir -p "$root"/{bin,dev,etc,proc,root,sys,tmp}
	chmod 755 "$root"
	chmod 1777 "$root/tmp"
	cp "$busybox" "$root/bin/busybox"
	# One process for all applets: an ln for each takes seconds in the lab VM.
	"$busybox" --list | grep -vx busybox | (cd "$root/bin" && perl -lne 'symlink "busybox", $_')
	printf '%s\n' root:x:0:0:root:/root:/bin/sh nobody:x:65534:65534:nobody:/:/bin/false \
		>"$root/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$root/etc/group"
}

# make_debian PACKAGES DIR
make_debian() {
	local packages=$1 root=$2 mirror proxy=''
	((EUID == 0)) || die "building a Debian root needs root"
	mirror=$(apt_mirror)
	[[ $mirror ]] || die "apt knows no Debian mirror: run apt-get update"
	eval "$(apt-config shell proxy Acquire::http::Proxy)"
	[[ -z $proxy ]] || export http_proxy=$proxy
	echo "rootfs.sh: building a Debian root with $packages"
	# debootstrap mounts /proc and /sys in the new root; the namespace takes them away again.
	unshare --mount debootstrap --variant=minbase --include="$packages" bookworm "$root" "$mirror" \
		>"$root.log" 2>&1 || die "debootstrap failed: see $root.log"
	rm -rf "$root.log" "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* \
		"$root"/usr/share/{doc,info,locale,man}/*
}

case $#:${1:-} in
2:busybox) make_busybox "$2" ;;
1:debian) cached roots/debian make_debian python3 ;;
1:debian-dev) cached roots/debian-dev make_debian python3,git,gcc,libc6-dev,nodejs ;;
*) die "usage: rootfs.sh busybox DIR | debian | debian-dev" ;;
esac
