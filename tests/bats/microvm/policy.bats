#!/usr/bin/env bats
# A microVM under a policy. It needs KVM, and AGENTBOX set to agentbox-vm.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2034 # the helpers read the variables

load ../helpers
load ../network
load ../policy

setup() {
	setup_bundle
	setup_policy
	setup_world
}

# new_member NAME SANDBOX PID: as containerd does it, by the namespace of the sandbox's process.
new_member() {
	new_bundle "$1"
	join_network "/proc/$3/ns/net"
	annotate io.kubernetes.cri.container-type container
	annotate io.kubernetes.cri.sandbox-id "$2"
}

@test "a guest, however privileged, reaches only what is allowed, and its ports are reached" {
	policy '{network: {allow: ["a.example"]}, audit: $audit}'
	mkdir "$ROOTFS/www"
	echo inside >"$ROOTFS/www/index.html"
	set_script 'httpd -h /www; httpd -h /www -p 127.0.0.1:81; echo serving; exec sleep 1000' \
		'grant(["SYS_ADMIN", "NET_ADMIN", "NET_RAW", "NET_BIND_SERVICE"])'
	create_container
	detached start "$ID"
	wait_for file_has "$OUT" serving
	run inside "cat /etc/resolv.conf; $TRY_HOSTS"
	assert_prints "nameserver 198.18.0.1" "search example" hello refused refused
	assert_equal "$(in_netns world busybox wget -qO- http://203.0.113.2/)" inside
	assert_equal "$(in_netns box busybox wget -qO- http://127.0.0.1:81/)" inside
	has_links box eth0 lo
	delete_with_monitor
	assert_audited '.event == "start" and .isolation == "vm"' '.event == "exec"' \
		'.host == "b.example" and .verdict == "deny"'
}

@test "the policy chooses a microVM, which gets placeholders, the CA, seccomp and ceilings" {
	RUNTIME=(nsenter "--net=$WORK/host.netns" "${AGENTBOX%-vm}" --root "$STATE" --policy "$POLICY")
	echo the-real-value >"$WORK/key"
	policy '{isolation: "vm", network: {allow: ["a.example"]}, seccomp: "agent", limits: {pids: 30},
		secrets: [{env: "KEY", file: ($work + "/key"), hosts: ["api.example"]}]}'
	set_script 'md5sum <$SSL_CERT_FILE; unshare -U true 2>/dev/null || echo confined; exec sleep 1000' \
		'without_namespace("network") | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["rw"])
		| seccomp([{names: ["mkdir", "mkdirat"], action: "SCMP_ACT_ERRNO"}])'
	start_container
	wait_for file_has "$OUT" "$(md5sum <"$STATE/$ID/trust/ca.pem")"$'\nconfined'
	run inside 'echo $KEY; cat /sys/fs/cgroup/pids.max
		for try in "unshare -U true" "mkdir /new" "tee /sys/fs/cgroup/pids.max"; do
			$try 2>/dev/null </dev/null || echo confined; done; '"$TRY_HOSTS"
	assert_prints agentbox-KEY-placeholder 30 confined confined confined hello refused refused
	assert_json "$(<"$STATE/$ID/state.json")" '.vmCpus > 0'
}

@test "a pod's member has its sandbox's policy, and cannot have one that the sandbox lacks" {
	local sandbox=$ID
	policy '{network: {allow: ["a.example"]}}'
	annotate io.kubernetes.cri-o.ContainerType sandbox
	start_container
	new_bundle member
	join_network "$WORK/box.netns"
	annotate io.kubernetes.cri-o.ContainerType container
	annotate io.kubernetes.cri-o.SandboxID "$sandbox"
	policy '{}'
	run_script "$TRY_HOSTS"
	assert_prints hello refused refused
	runtime delete --force "$sandbox"
	use_bundle box
	configure 'namespace("network"; $path)' --arg path "$WORK/world.netns"
	start_container
	use_bundle member
	configure 'namespace("network"; $path)' --arg path "$WORK/world.netns"
	annotate agentbox.net.allow a.example
	assert_refused "network of one without"
}

@test "a pod in one microVM has one gateway, and its members serve each other and the outside" {
	local sandbox=$ID pid boot_id
	echo the-real-value >"$WORK/key"
	policy '{network: {allow: ["a.example"]}, audit: $audit,
		secrets: [{env: "KEY", file: ($work + "/key"), hosts: ["api.example"]}]}'
	annotate io.kubernetes.cri.container-type sandbox
	start_container
	pid=$(container_pid)
	boot_id=$(inside 'cat /proc/sys/kernel/random/boot_id')
	new_member server "$sandbox" "$pid"
	mkdir -p "$ROOTFS/www"
	echo inside >"$ROOTFS/www/index.html"
	set_script 'httpd -h /www -p 8080; echo serving; exec sleep 1000'
	start_container
	wait_for file_has "$OUT" serving
	assert_equal "$(in_netns world busybox wget -qO- http://203.0.113.2:8080/)" inside
	assert_equal "$(in_netns box busybox wget -qO- http://127.0.0.1:8080/)" inside

	new_member client "$sandbox" "$pid"
	run_script 'cat /proc/sys/kernel/random/boot_id; echo $KEY; md5sum <$SSL_CERT_FILE
		wget -qO- http://127.0.0.1:8080/; '"$TRY_HOSTS"
	assert_prints "$boot_id" agentbox-KEY-placeholder "$(md5sum <"$STATE/$sandbox/trust/ca.pem")" \
		inside hello refused refused
	assert_audited ".id == \"$sandbox\" and .host == \"b.example\" and .verdict == \"deny\"" \
		".id == \"$ID\" and .event == \"exit\""
	use_bundle server
	runtime delete --force "$ID"
	use_bundle box
	delete_with_monitor
}

@test "a guest gets SIGTERM at the deadline" {
	policy '{timeout: "15s"}'
	run_script 'trap "exit 3" TERM; while :; do sleep 1000 & wait; done'
	assert_exit 3
}
