#!/usr/bin/env bats
# A pod under a policy that the runtime's name chooses.
# shellcheck disable=SC2016 # the container's shell expands the scripts

load ../helpers
load ../../throwaway

export WAIT_SECONDS=120

setup_file() {
	local port
	throwaway_policies
	echo '{"network": {"allow": ["192.0.2.1:8000"]}, "limits": {"pids": 40}}' >"$POLICIES/pod.json"
	ln -s "$AGENTBOX" "$BATS_FILE_TMPDIR/agentbox-pod"
	AGENTBOX=$BATS_FILE_TMPDIR/agentbox-pod start_engine kubernetes
	for port in 8000 8001; do
		engine enter busybox httpd -p "$port" -h "$LAB/kubernetes/busybox/www" </dev/null &>/dev/null
	done
	jq -n --arg image "$BUSYBOX" -f "$BATS_TEST_DIRNAME/pods.jq" |
		jq '.items[] | select(.metadata.name == "pair")' | cli create -f -
	cli wait --for condition=Ready --timeout 120s pod/pair || {
		cli get events
		return 1
	}
}

teardown_file() {
	cd /
	engine stop
	umount --lazy "$LAB"
	rmdir "$LAB"
	drop_throwaways
}

teardown() {
	[[ -z ${FORWARDER:-} ]] || engine enter kill "$FORWARDER"
}

@test "kubernetes: under a policy, probes, a host port, port-forward and the pod's own traffic work" {
	run cli exec pair -c client -- sh -ec 'for host in 127.0.0.1 pair; do wget -qO- http://$host/; done'
	assert_prints hello hello
	assert_equal "$(fetch http://192.0.2.1:8080/)" hello
	cli port-forward pod/pair 9090:80 >log 2>&1 3>&- &
	FORWARDER=$(wait_for engine enter pgrep -x kubectl)
	wait_for prints hello fetch http://127.0.0.1:9090/
}

@test "kubernetes: each container of the pod reaches only what the policy allows" {
	for container in web client; do
		run cli exec pair -c "$container" -- sh -ec "$(cgroup_script pids.max pids/pids.max)"'
			for port in 8000 8001; do wget -qO- http://192.0.2.1:$port/ 2>/dev/null || echo refused; done'
		assert_prints 40 hello refused
	done
	cli delete pod pair --grace-period 1
	run engine enter pgrep -f agentbox-monitor
	assert_exit 1
}
