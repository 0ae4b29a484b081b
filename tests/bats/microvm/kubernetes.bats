#!/usr/bin/env bats
# A real kubelet and API server, with the RuntimeClass agentbox-vm from contrib/kubernetes.
# shellcheck disable=SC2016 # the container's shell expands the scripts

load ../engines/helpers

export WAIT_SECONDS=400 ENGINE_SECONDS=900

setup_file() {
	start_engine kubernetes
	jq -n --arg image "$BUSYBOX" -f "$BATS_TEST_DIRNAME/pod.jq" | cli create -f -
	if ! wait_for cli wait --for condition=Ready --timeout 60s pod/machine; then
		cli get events
		return 1
	fi
}

# The pod lasts as long as the node.
teardown() {
	[[ -z ${FORWARDER:-} ]] || engine enter kill "$FORWARDER"
}

# in_pod CONTAINER SCRIPT
in_pod() {
	cli exec machine -c "$1" -- sh -ec "$2"
}

# status_of CONTAINER FIELD
status_of() {
	cli get pod machine -o "jsonpath={.status.containerStatuses[?(@.name=='$1')].$2}"
}

@test "kubernetes: a pod is one microVM, sized by its limits, whose containers share what a pod does" {
	local boot_id
	assert_equal "$(engine enter pgrep -cx agentbox-vmm)" 1
	boot_id=$(in_pod web 'touch /tmp/private; echo memory >/dev/shm/note; cat /proc/sys/kernel/random/boot_id')
	[[ $boot_id != "$(</proc/sys/kernel/random/boot_id)" ]]
	run in_pod client 'cat /proc/sys/kernel/random/boot_id /shared/from-init /dev/shm/note; hostname
		wget -qO- http://127.0.0.1/; ls /tmp; pidof httpd || id -u; nproc
		cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/cpu.max
		awk "/MemTotal/ { print (\$2 > 128 * 1024 && \$2 < 336 * 1024) }" /proc/meminfo'
	assert_prints "$boot_id" prepared memory machine hello 1234 1 $((32 << 20)) "50000 100000" 1
}

@test "kubernetes: a microVM's logs, address, host port and port-forward" {
	assert_equal "$(cli logs machine -c prepare)" prepared
	prints hello fetch "http://$(cli get pod machine -o 'jsonpath={.status.podIP}')/"
	prints hello fetch http://192.0.2.1:8080/
	cli port-forward pod/machine 9090:80 >log 2>&1 3>&- &
	FORWARDER=$(wait_for engine enter pgrep -x kubectl)
	wait_for prints hello fetch http://127.0.0.1:9090/
}

@test "kubernetes: a microVM sees a ConfigMap and a Secret change" {
	run in_pod client 'cat /config/key /secret/key'
	assert_prints oldold
	cli patch configmap config --patch '{"data": {"key": "new"}}'
	cli patch secret secret --patch '{"stringData": {"key": "newer"}}'
	# Any change to the pod has the kubelet look at its volumes now, rather than within a minute.
	cli annotate pod machine changed=yes
	wait_for prints newnewer in_pod client 'cat /config/key /secret/key'
}

@test "kubernetes: one container of a microVM is OOM-killed and restarts, and the other goes on" {
	in_pod web 'touch /shared/hungry'
	wait_for prints OOMKilled status_of client lastState.terminated.reason
	wait_for prints true status_of client ready
	assert_equal "$(status_of web restartCount)" 0
	run in_pod client 'wget -qO- http://127.0.0.1/'
	assert_prints hello
}

@test "kubernetes: deleting the pod ends its microVM" {
	cli delete pod machine --timeout 240s
	wait_for prints "" engine enter sh -c 'pgrep -x agentbox-vmm; find /sys/fs/cgroup -name "agentbox-vmm-*"'
}
