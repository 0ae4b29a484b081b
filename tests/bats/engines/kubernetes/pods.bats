#!/usr/bin/env bats
# A one-node Kubernetes on containerd, set up with the files in contrib/kubernetes. The pods are
# in pods.jq.
# shellcheck disable=SC2016 # the container's shell expands the scripts

load ../helpers
load ../scenarios

export WAIT_SECONDS=120

setup_file() {
	start_engine kubernetes
	jq -n --arg image "$BUSYBOX" -f "$BATS_TEST_DIRNAME/pods.jq" | cli create -f -
	if ! cli wait --for condition=Ready --timeout 120s pod/{pair,resized,hog,restricted,shared-pids,deleted}; then
		cli get events
		return 1
	fi
}

# The pods last as long as the node.
teardown() {
	[[ -z ${FORWARDER:-} ]] || engine enter kill "$FORWARDER"
}

client() {
	cli "$@"
}

# in_pod POD[/CONTAINER] SCRIPT
in_pod() {
	local container=main
	[[ $1 != */* ]] || container=${1#*/}
	cli exec "${1%/*}" -c "$container" -- sh -ec "$2"
}

# container_field POD FIELD: from the status of the pod's first container, in order of name.
container_field() {
	cli get pod "$1" -o "jsonpath={.status.containerStatuses[0].$2}"
}

@test "kubernetes: the RuntimeClass leads to the runtime under test" {
	local id
	id=$(container_field shared-pids containerID)
	assert_runtime_knows "${id#*//}" "$(engine enter pgrep -fx 'sleep 100002')" \
		--root /run/containerd/runc/k8s.io
}

@test "kubernetes: a pod's containers share its network, name, volume and /dev/shm" {
	in_pod pair/web 'echo volume >/shared/note; echo memory >/dev/shm/note'
	run in_pod pair/client 'hostname; cat /shared/note /dev/shm/note; wget -qO- http://127.0.0.1/'
	assert_prints pair volume memory hello
}

@test "kubernetes: a pod's containers have their own processes and roots" {
	in_pod pair/web 'touch /tmp/private'
	run in_pod pair/client 'ls /tmp; pidof httpd || echo alone'
	assert_prints alone
}

@test "kubernetes: logs" {
	wait_for prints $'hello\nto-stderr' eval 'cli logs pair -c client | sort'
}

@test "kubernetes: exec passes on stdin and the exit code" {
	run --separate-stderr cli exec -i pair -c web -- sh -c 'tr a-z A-Z; exit 6' <<<quiet
	assert_exit 6
	assert_equal "$output" QUIET
}

@test "kubernetes: exec on a terminal" {
	terminal_session exec -it pair -c web --
}

@test "kubernetes: cp" {
	seq 50000 >in
	cli cp -c web in pair:/root/file
	cli cp -c web pair:/root/file out
	cmp in out
}

@test "kubernetes: the pod's address and its host port" {
	run fetch "http://$(cli get pod pair -o 'jsonpath={.status.podIP}')/"
	assert_prints hello
	run fetch http://192.0.2.1:8080/
	assert_prints hello
}

@test "kubernetes: port-forward" {
	cli port-forward pod/pair 9090:80 >log 2>&1 3>&- &
	FORWARDER=$(wait_for engine enter pgrep -x kubectl)
	wait_for prints hello fetch http://127.0.0.1:9090/
}

@test "kubernetes: probes decide readiness and restart a sick container" {
	wait_for prints true container_field probed started
	assert_equal "$(container_field probed ready)" false
	in_pod probed 'touch /tmp/ready'
	wait_for prints true container_field probed ready
	assert_equal "$(container_field probed restartCount)" 0
	in_pod probed 'touch /tmp/sick'
	wait_for prints 1 container_field probed restartCount
}

@test "kubernetes: a pod is resized in place" {
	local memory
	memory=$(cgroup_script memory.max memory/memory.limit_in_bytes)
	run in_pod resized "$memory"
	assert_prints $((64 << 20))
	cli patch pod resized --subresource resize --patch "$(jq -n '{memory: "512Mi", cpu: "700m"} |
		{spec: {containers: [{name: "main", resources: {requests: ., limits: .}}]}}')"
	wait_for prints $((512 << 20)) in_pod resized "$memory"
	wait_for in_pod resized "$(cgroup_script cpu.max cpu/cpu.cfs_quota_us) | grep -w 70000"
	# The update carries a rule that denies all devices, and /dev/zero has to survive it.
	in_pod resized "${HOG[*]}"
	assert_equal "$(container_field resized restartCount)" 0
}

@test "kubernetes: OOMKilled" {
	cli exec hog -- touch /tmp/go || true # the kill may take this process too
	wait_for prints 137 container_field hog state.terminated.exitCode
	assert_equal "$(container_field hog state.terminated.reason)" OOMKilled
}

@test "kubernetes: a restricted security context holds for the init and for exec" {
	local pid
	for pid in 1 self; do
		run in_pod restricted "grep -E '^(Uid|Gid|Groups|CapBnd|CapEff|NoNewPrivs|Seccomp):' \
			/proc/$pid/status | xargs -n 99"
		assert_success
		assert_matches "$output" '^Uid:( 1234){4} Gid:( 5678){4} Groups: 42( 5678)? CapEff: 0+ CapBnd: 0+ NoNewPrivs: 1 Seccomp: 2$'
	done
	run in_pod restricted 'touch /tmp/new'
	assert_failure "Read-only file system"
}

@test "kubernetes: shareProcessNamespace, and a container's children end with it" {
	run in_pod shared-pids/second 'xargs -0 </proc/1/cmdline; ps -o args | grep "^sleep 10000[12]" | sort'
	assert_prints "sleep 2147483647" "sleep 100001" "sleep 100002"
	in_pod shared-pids/second 'kill $(ps -o pid,args | awk "/[0-9] sleep 100002/ { print \$1 }")'
	wait_for prints 143 container_field shared-pids state.terminated.exitCode
	wait_for in_pod shared-pids/second '! ps -o args | grep "^sleep 100001"'
}

@test "kubernetes: a missing program is a StartError that names it" {
	wait_for prints StartError container_field missing state.terminated.reason
	assert_contains "$(container_field missing state.terminated.message)" absent
}

# Its grace period is longer than the wait, so only a delivered SIGTERM ends it in time.
@test "kubernetes: deleting a pod ends it gracefully and leaves no state" {
	local id
	id=$(container_field deleted containerID)
	cli delete pod deleted --timeout 120s
	run engine enter "$AGENTBOX" --root /run/containerd/runc/k8s.io state "${id#*//}"
	assert_failure
}
