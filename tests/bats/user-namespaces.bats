#!/usr/bin/env bats
# User namespaces made by root, and idmapped mounts.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

setup() {
	setup_bundle
	chown -R 100000:100000 "$ROOTFS"
	configure 'user_namespace(100000)'
}

# A tmpfs could not be idmapped before Linux 6.3, so this is on the file system of the bundle.
make_volume() {
	mkdir -p volume/nested
	touch volume/by-root volume/by-five
	chown 5:5 volume/by-five
}

# bats test_tags=vm
@test "root in the container is the mapped user on the host, for init and exec" {
	start_container
	assert_equal "$(stat -c %u:%g "/proc/$(container_pid)")" 100000:100000
	run inside 'id -u; touch /made; xargs </proc/self/uid_map'
	assert_prints 0 "0 100000 65536"
	assert_equal "$(stat -c %u:%g "$ROOTFS/made")" 100000:100000
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "several ranges map users and groups apart" {
	run_script 'touch /tmp/made; id -G' 'user(1001; 6) | .process.user.additionalGids = [8] | .linux +=
		{uidMappings: [{containerID: 0, hostID: 100000, size: 1}, {containerID: 1000, hostID: 300000, size: 10}],
		gidMappings: [{containerID: 0, hostID: 100000, size: 1}, {containerID: 5, hostID: 400000, size: 10}]}'
	assert_prints "6 8"
	assert_equal "$(stat -c %u:%g "$ROOTFS/tmp/made")" 300001:400001
}

@test "the other new namespaces belong to the user namespace" {
	run_script 'hostname inner; ip address add 192.0.2.1/32 dev lo; mount -t tmpfs none /tmp
		cat /proc/sys/net/ipv4/ip_default_ttl /proc/sys/kernel/msgmax' 'grant(["SYS_ADMIN", "NET_ADMIN"])
		| namespace("cgroup") | .linux.sysctl = {"net.ipv4.ip_default_ttl": "33", "kernel.msgmax": "4444"}'
	assert_prints 33 4444
}

@test "a time namespace and its offsets work in a user namespace" {
	run_script 'cut -d. -f1 /proc/uptime' 'namespace("time") | .linux.timeOffsets = {boottime: {secs: 900000000}}'
	assert_success
	test "$output" -ge 900000000
}

@test "the default devices and listed ones work, although none can be made" {
	run_script 'echo >/dev/null; head -c3 /dev/zero | wc -c; stat -c %t:%T /dev/full' \
		'.linux.devices = [{path: "/dev/full", type: "c", major: 1, minor: 7}]'
	assert_prints 3 1:7
}

@test "masks, read-only paths and a read-only root apply" {
	run_script 'cat /etc/passwd; ls /root; touch /tmp/x 2>&1 || touch /x 2>&1 || :' '.root.readonly = true | tmpfs("/tmp"; [])
		| .linux += {maskedPaths: ["/etc/passwd", "/root"], readonlyPaths: ["/tmp"]}'
	assert_prints "touch: /tmp/x: Read-only file system" "touch: /x: Read-only file system"
}

@test "a bind source may be in a directory that the mapped root cannot enter" {
	install -d -m 700 closed
	mkdir closed/open
	echo reached >closed/open/file
	run_script 'cat /mnt/file' 'bind("closed/open"; "/mnt")'
	assert_prints reached
}

@test "a container joins another's user namespace and those that it owns" {
	start_container
	ns=/proc/$(container_pid)/ns
	new_bundle member
	chown -R 100000:100000 "$ROOTFS"
	run_script 'readlink /proc/self/ns/user; readlink /proc/self/ns/net; id -u' \
		"namespace(\"network\"; \"$ns/net\") | namespace(\"user\"; \"$ns/user\")"
	assert_prints "$(readlink "$ns/user")" "$(readlink "$ns/net")" 0
}

@test "a new user namespace goes with a network namespace that the host owns" {
	touch netns
	unshare --net=netns true
	run_script 'stat -Lc %i /proc/self/ns/net' "namespace(\"network\"; \"$BUNDLE/netns\") | del(.mounts[] | select(.type == \"sysfs\"))"
	assert_prints "$(stat -c %i netns)"
}

@test "a user outside the mappings is refused" {
	configure 'user(70000; 0)'
	assert_refused_about 'uid|user'
}

@test "a new user namespace needs mappings" {
	configure 'del(.linux["uidMappings", "gidMappings"])'
	assert_refused_about mapping
}

# bats test_tags=unlike-runc
@test "mappings need a user namespace" {
	configure 'without_namespace("user")'
	assert_refused_about mapping
}

@test "an idmapped mount shows the host's owners unshifted, and writes them back so" {
	make_volume
	run_script 'stat -c %u:%g /plain/by-five /mapped/by-root /mapped/by-five; touch /mapped/new' \
		'bind("volume"; "/plain") | bind("volume"; "/mapped") | .mounts[-1]["uidMappings", "gidMappings"] = mapping(100000)'
	assert_prints 65534:65534 0:0 5:5
	assert_equal "$(stat -c %u:%g volume/new)" 0:0
}

@test "the idmap option alone takes the container's mappings" {
	make_volume
	run_script 'stat -c %u /mapped/by-five' 'bind("volume"; "/mapped"; ["bind", "idmap"])'
	assert_prints 5
}

@test "ridmap maps submounts too, and idmap does not" {
	make_volume
	mount --bind volume volume/nested
	run_script 'stat -c %u /top/by-five /top/nested/by-five /all/nested/by-five' \
		'bind("volume"; "/top"; ["rbind", "idmap"]) | bind("volume"; "/all"; ["rbind", "ridmap"])'
	assert_prints 5 65534 5
}

@test "a mount can be idmapped in a container without a user namespace" {
	make_volume
	run_script 'stat -c %u:%g /mapped/by-five' 'without_namespace("user") | del(.linux["uidMappings", "gidMappings"])
		| grant(["DAC_OVERRIDE"]) | bind("volume"; "/mapped") | .mounts[-1] += {uidMappings: mapping(2000), gidMappings: mapping(3000)}'
	assert_prints 2005:3005
}

@test "a mount that cannot be idmapped is refused, not mounted plainly" {
	configure 'bind("/proc/sys"; "/mapped"; ["bind", "idmap"])'
	assert_refused_about '/mapped|/proc/sys'
}
