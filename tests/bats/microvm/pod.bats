#!/usr/bin/env bats
# Several containers in one microVM, set up as CRI-O does it. kubernetes.bats has a real kubelet.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# shellcheck disable=SC2034 # the helpers read the variables

load ../helpers

setup() {
	setup_bundle
	POD=/agentbox-test-pod-$$
	mkdir "$WORK/volume"
	configure '.annotations["io.kubernetes.cri-o.ContainerType"] = "sandbox" | .hostname = "pod"
		| .linux.cgroupsPath = $pod + "/sandbox" | bind($volume; "/volume"; ["bind", "ro"])' \
		--arg pod "$POD" --arg volume "$WORK/volume"
	SANDBOX=$ID
}

# Nothing is left in the pod's cgroup, or it could not be removed.
teardown() {
	teardown_bundle
	CGROUP=$POD cgroup_directories | xargs -r rmdir
}

start_sandbox() {
	start_container
	SANDBOX_PID=$(container_pid)
}

# new_member NAME [FILTER]
new_member() {
	new_bundle "$1"
	configure '.annotations = {"io.kubernetes.cri-o.ContainerType": "container",
			"io.kubernetes.cri-o.SandboxID": $sandbox}
		| .linux.cgroupsPath = $cgroup | del(.hostname) | namespace("network"; $ns + "net")
		| namespace("ipc"; $ns + "ipc") | namespace("uts"; $ns + "uts") | '"${2:-.}" \
		--arg sandbox "$SANDBOX" --arg ns "/proc/$SANDBOX_PID/ns/" --arg cgroup "$POD/$1" \
		--arg volume "$WORK/volume"
}

# limit_pod BYTES
limit_pod() {
	local directory file=memory.limit_in_bytes
	directory=$(CGROUP=$POD cgroup_directory memory)
	if is_cgroup_v2; then
		file=memory.max
		echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	fi
	mkdir -p "$directory"
	echo "$1" >"$directory/$file"
}

@test "members share the machine, localhost, IPC and a volume's FIFOs, and nothing else" {
	local boot_id ipc
	start_sandbox
	boot_id=$(inside 'cat /proc/sys/kernel/random/boot_id')
	ipc=$(inside 'ls /volume; readlink /proc/1/ns/ipc')
	new_member server 'bind($volume; "/volume") | bind("rootfs/etc"; "/volume/nested")'
	set_script 'touch /own; mkfifo /volume/fifo; httpd -p 127.0.0.1:8080 -h /etc; echo ready
		echo through >/volume/fifo; exec sleep 1000'
	start_container
	wait_for file_has "$OUT" ready

	new_member client 'bind($volume; "/volume"; ["bind", "ro"]) | user(0; 7)'
	run_script 'cat /proc/sys/kernel/random/boot_id; readlink /proc/1/ns/ipc; hostname; id -g; echo $$
		wget -qO- http://127.0.0.1:8080/passwd | cmp - /etc/passwd; cat /volume/fifo
		ls /volume/nested; test ! -e /own; touch /volume/x 2>&1 | grep -c Read-only'
	assert_prints "$boot_id" "$ipc" pod 7 1 through 1
	assert_nothing_left
}

@test "each member has its own limits, pause and end, and all end with the sandbox" {
	limit_pod $((384 << 20))
	start_sandbox
	(($(inside 'awk "/MemTotal/ { print \$2 }" /proc/meminfo') < 384 * 1024))
	new_member hog '.linux.resources += {memory: {limit: 16777216}, cpu: {quota: 50000}}'
	run_script 'cat /sys/fs/cgroup/cpu.max; exec dd if=/dev/zero of=/dev/null bs=64M count=1' \
		'mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; [])'
	assert_exit 137
	assert_equal "$output" "50000 100000"

	new_member sleeper 'namespace("pid"; $ns + "pid")'
	set_script 'echo ready; exec tail -f /etc/passwd'
	start_container
	wait_for file_has "$OUT" ready
	runtime pause "$ID"
	assert_status paused
	frozen() { ID=$SANDBOX inside 'cat /proc/$(pidof tail)/wchan' | grep -cE 'freezer|get_signal'; }
	assert_equal "$(frozen)" 1
	runtime resume "$ID"
	assert_equal "$(frozen)" 0
	runtime update --memory 32m "$ID"
	runtime kill "$ID" KILL
	wait_for runtime exec "$SANDBOX" sh -c 'test -z "$(pidof tail)"'
	runtime delete "$ID"

	# The same id again, as after a restart.
	configure 'namespace("pid")'
	start_container
	runtime kill "$SANDBOX" KILL
	wait_for has_status stopped
}

@test "a container cannot get into a pod by naming it, or ask for more than the pod has" {
	limit_pod $((64 << 20))
	run create_container
	assert_failure "leaves no room" overhead
	limit_pod $((256 << 20))
	start_sandbox
	touch "$WORK/other.netns"
	unshare "--net=$WORK/other.netns" true
	new_member intruder "namespace(\"network\"; \"$WORK/other.netns\")"
	assert_refused "not that of the pod's sandbox"
	new_member orphan '.annotations["io.kubernetes.cri-o.SandboxID"] = "absent"'
	assert_refused "no sandbox container absent"
	new_member large '.linux.resources.memory.limit = 1073741824'
	assert_refused "the pod's microVM has only"
	new_member confined '.process.apparmorProfile = "its-own"'
	assert_refused apparmorProfile
	new_member apart '.annotations["agentbox.templates"] = "off"'
	assert_refused "templates are off"
	new_member stranger 'del(.annotations)'
	assert_refused "a microVM cannot share"
	ID=$SANDBOX inside true
}

@test "calling a container a sandbox lifts none of its limits" {
	configure '.annotations["io.kubernetes.cri.sandbox-memory"] = "100000000000"
		| .linux.resources += {memory: {limit: 67108864}, cpu: {quota: 50000}}'
	start_sandbox
	(($(inside 'awk "/MemTotal/ { print \$2 }" /proc/meminfo') < 160 * 1024))
	CGROUP=$POD/$(basename "$(CGROUP=$POD cgroup_directory cpu)"/agentbox-vmm-*)
	assert_limit cpu.cfs_quota_us 50000 cpu.max "50000 100000"
}

@test "with the RuntimeClass's overhead a container can fill its limit, and only it dies beyond that" {
	local overhead
	overhead=$(sed -n 's/^ *memory: \(.*\)Mi$/\1/p' "$SUITE/../../contrib/kubernetes/runtimeclass.yaml")
	limit_pod $(((128 + overhead) << 20))
	start_sandbox
	new_member full '.linux.resources.memory.limit = 134217728'
	run_script 'exec dd if=/dev/zero of=/dev/null bs=122M count=1'
	assert_success
	run_script 'exec dd if=/dev/zero of=/dev/null bs=1G count=1' 'del(.linux.resources.memory)'
	assert_exit 137
	ID=$SANDBOX inside true
}
