#!/usr/bin/env bats
# New, inherited and joined namespaces, and the settings that live in them.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# Prints a line such as net:[4026531840] for each kind.
SHOW_NAMESPACES='for ns in cgroup ipc net pid time user uts; do readlink /proc/self/ns/$ns; done'

# shared_with_host: which kinds in the output of SHOW_NAMESPACES are the host's.
shared_with_host() {
	sh -c "$SHOW_NAMESPACES" | grep -Fx "$output" | cut -d: -f1 | xargs
}

@test "the listed namespaces are new, and the others are the caller's" {
	run_script "$SHOW_NAMESPACES"
	assert_equal "$(shared_with_host)" "cgroup time user"
	run_script "$SHOW_NAMESPACES" 'del(.hostname) | .linux.namespaces = [{type: ("mount", "cgroup", "time")}]'
	assert_equal "$(shared_with_host)" "ipc net pid user uts"
}

# bats test_tags=unlike-runc
@test "a config without a mount namespace still gets a private one" {
	before=$(</proc/self/mountinfo)
	configure 'without_namespace("mount")'
	start_container
	test ! "/proc/$(container_pid)/ns/mnt" -ef /proc/self/ns/mnt
	assert_equal "$(</proc/self/mountinfo)" "$before"
}

@test "a new network namespace has only the loopback, and it is up" {
	run_script 'ip -o link | grep UP | cut -d" " -f2,3'
	assert_prints "lo: <LOOPBACK,UP,LOWER_UP>"
}

@test "hostname and domainname are set inside only" {
	before=$(uname -n)
	run_script 'cat /proc/sys/kernel/hostname /proc/sys/kernel/domainname' '.hostname = "alpha" | .domainname = "example.test"'
	assert_prints alpha example.test
	assert_equal "$(uname -n)" "$before"
}

@test "a hostname needs a UTS namespace" {
	configure 'without_namespace("uts")'
	assert_refused hostname
}

# bats test_tags=vm
@test "a container joins the namespaces of another, as in a pod" {
	configure 'namespace("cgroup") | namespace("time") | .hostname = "pod"'
	start_container
	expected=$(inside "$SHOW_NAMESPACES")
	ns=/proc/$(container_pid)/ns

	new_bundle member
	run_script "$SHOW_NAMESPACES; hostname; cat /proc/1/comm" 'del(.hostname) | namespace("network"; "\($ns)/net")
		| reduce ("cgroup", "ipc", "pid", "time", "uts") as $type (.; namespace($type; "\($ns)/\($type)"))' --arg ns "$ns"
	assert_prints "$expected" pod sleep
	use_bundle box
	assert_status running
}

@test "a network namespace is joined through a bind mount, and left as it is" {
	touch netns
	unshare --net=netns ip address add 192.0.2.7/32 dev lo
	run_script 'ip -o address | grep -o "192[0-9.]*"; cat /sys/class/net/lo/flags' "namespace(\"network\"; \"$BUNDLE/netns\")"
	assert_prints 192.0.2.7 0x8
}

@test "a mount namespace is joined, and the root is set up in it" {
	background unshare --mount sh -c 'touch ready; exec sleep 1000'
	holder=/proc/$!/ns/mnt
	wait_for test -e ready
	touch "$ROOTFS/marker"
	run_script 'readlink /proc/self/ns/mnt; ls /marker' "namespace(\"mount\"; \"$holder\")"
	assert_prints "$(readlink "$holder")" /marker
}

@test "deleting a container in a joined pid namespace ends its processes, and no others" {
	start_container
	pod=$(container_pid)
	new_bundle member
	set_script 'sleep 1000 & echo ready; wait' "namespace(\"pid\"; \"/proc/$pod/ns/pid\")"
	start_container
	wait_for file_has "$OUT" ready
	runtime delete --force "$ID"
	assert_nothing_left
	use_bundle box
	assert_status running
}

# bats test_tags=unlike-runc
@test "a namespace path that is missing, or of another kind, is named" {
	configure 'namespace("network"; "/no/such/netns")'
	assert_refused /no/such/netns
	configure "namespace(\"network\"; \"/proc/$$/ns/ipc\")"
	assert_refused "/proc/$$/ns/ipc"
}

@test "an unknown or repeated namespace is named" {
	configure '.linux.namespaces += [{type: "pid"}]'
	assert_refused pid
	configure 'namespace("pid") | namespace("dream")'
	assert_refused dream
}

# bats test_tags=vm
@test "a cgroup namespace is rooted at the container's cgroup" {
	run_script 'cut -d: -f3 /proc/self/cgroup | sort -u' 'namespace("cgroup")'
	assert_prints /
}

# bats test_tags=vm
@test "timeOffsets shift the clocks of init and exec" {
	set_script 'cat /proc/self/timens_offsets; cut -d. -f1 /proc/uptime; exec sleep 1000' 'namespace("time")
		| .linux.timeOffsets = {monotonic: {secs: 7, nanosecs: 9}, boottime: {secs: 900000000}}'
	start_container
	wait_for grep -q '^9[0-9]\{8\}$' "$OUT"
	assert_matches "$(<"$OUT")" 'monotonic +7 +9.boottime +900000000 +0'
	test "$(inside 'cut -d. -f1 /proc/uptime')" -ge 900000000
}

@test "timeOffsets need a time namespace" {
	configure '.linux.timeOffsets = {boottime: {secs: 1}}'
	assert_refused time
}

@test "sysctls are set in the container's namespaces only" {
	files="/proc/sys/net/ipv4/ip_default_ttl /proc/sys/kernel/msgmax /proc/sys/fs/mqueue/msg_max"
	before=$(sh -c "cat $files")
	run_script "cat $files /proc/sys/kernel/domainname /proc/sys/net/ipv4/ping_group_range" '.linux.sysctl = {
		"net.ipv4.ip_default_ttl": "33", "kernel.msgmax": "4444", "fs.mqueue.msg_max": "55",
		"kernel.domainname": "sysctl.test", "net/ipv4/ping_group_range": "0 100"}
		| .linux.readonlyPaths = ["/proc/sys"]'
	assert_prints 33 4444 55 sysctl.test $'0\t100'
	assert_equal "$(sh -c "cat $files")" "$before"
}

@test "a sysctl is refused unless the container has its namespace" {
	configure 'without_namespace("network") | .linux.sysctl = {"net.ipv4.ip_default_ttl": "64"}'
	assert_refused net.ipv4.ip_default_ttl
	configure "namespace(\"network\"; \"/proc/$$/ns/net\")"
	assert_refused sysctl
	configure 'without_namespace("ipc") | .linux.sysctl = {"kernel.msgmax": "8192"}'
	assert_refused kernel.msgmax
}

@test "a sysctl that no namespace holds is refused" {
	# The host's present value, so that a runtime that wrongly writes it changes nothing.
	configure '.linux.sysctl = {"vm.swappiness": $value}' --arg value "$(</proc/sys/vm/swappiness)"
	assert_refused vm.swappiness
}

@test "a sysctl that the kernel lacks or rejects is named" {
	configure '.linux.sysctl = {"net.ipv4.no_such_knob": "1"}'
	assert_refused no_such_knob
	configure '.linux.sysctl = {"net.ipv4.ip_default_ttl": "many"}'
	assert_refused ip_default_ttl
}
