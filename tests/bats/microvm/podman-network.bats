#!/usr/bin/env bats
# An ordinary user's microVM behind slirp4netns.

load ../engines/helpers

setup_file() {
	ROOTLESS=subids start_engine podman
	# As if the user were in the group kvm.
	engine enter sh -ec 'mknod -m 666 /run/kvm c 10 232; mount --bind /run/kvm /dev/kvm'
	cp "$(support wire)" "$LAB/wire"
	engine enter setsid -f "$LAB/wire" serve 192.0.2.1 7001 </dev/null >/dev/null 2>&1
}

@test "rootless podman: the guest dials out, and rootlessport reaches it" {
	client run -d -p 7000:7000 -p 7000:7000/udp -v "$LAB/wire:/wire" "$BUSYBOX" /wire serve :: 7000
	wait_for prints 192.0.0.8 engine enter "$LAB/wire" tcp 192.0.2.1 7000
	prints 192.0.0.8 engine enter "$LAB/wire" udp 192.0.2.1 7000
	run inside '/wire tcp 192.0.2.1 7001; /wire udp 192.0.2.1 7001; cat /sys/class/net/tap0/mtu'
	assert_prints 192.0.2.1 192.0.2.1 65520
}
