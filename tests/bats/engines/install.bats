#!/usr/bin/env bats
# The real engines run containers by the names that `agentbox install` gives them. Each test starts
# its own engine, whose /etc is private.

load helpers
load ../throwaway

# A container under the policy "small" shows this limit.
PIDS=$(cgroup_script pids.max pids/pids.max)

setup() {
	throwaway_policies
	echo '{"limits": {"pids": 37}}' >"$POLICIES/small.json"
}

teardown() {
	teardown_file
	drop_throwaways
}

# reload_docker VERB: as `systemctl reload docker` does it.
reload_docker() {
	engine enter "$AGENTBOX" "$1" docker --config "$LAB/docker/daemon.json"
	engine enter kill -HUP "$(<"$LAB/docker/docker.pid")"
}

docker_runtimes() {
	cli info --format '{{json .Runtimes}}' | jq -r 'keys | map(select(test("agentbox"))) | join(" ")'
}

@test "docker: the names work after a reload, and a container outlives their removal" {
	start_engine docker
	reload_docker uninstall
	wait_for prints agentbox-args docker_runtimes
	reload_docker install
	wait_for prints "agentbox agentbox-args agentbox-small agentbox-vm" docker_runtimes
	run cli run --rm --runtime=agentbox "$BUSYBOX" sh -c "$PIDS"
	assert_prints max
	cli run -d --name held --runtime=agentbox-small "$BUSYBOX" sleep 1000
	run cli exec held sh -c "$PIDS"
	assert_prints 37

	reload_docker uninstall
	wait_for prints agentbox-args docker_runtimes
	cli kill held
	assert_equal "$(cli wait held)" 137
}

# The lab names its file in CONTAINERS_CONF, with which podman would read no drop-in.
plain_podman() {
	engine enter env CONTAINERS_STORAGE_CONF="$LAB/podman/storage.conf" podman "$@"
}

@test "podman: the drop-in file adds the names to the operator's own" {
	start_engine podman
	sed 's/^agentbox = /mine = /; s/"agentbox"/"mine"/' "$LAB/podman/containers.conf" |
		engine enter tee /etc/containers/containers.conf
	engine enter "$AGENTBOX" install podman
	run plain_podman run --rm --runtime=agentbox-small "$BUSYBOX" sh -c "$PIDS"
	assert_prints 37
	run plain_podman run --rm --runtime=mine "$BUSYBOX" echo kept
	assert_prints kept
	run -127 plain_podman run --rm --runtime=agentbox "$BUSYBOX" absent
	assert_failure "executable file not found"

	engine enter "$AGENTBOX" uninstall podman
	run plain_podman run --rm --runtime=agentbox-small "$BUSYBOX" true
	assert_failure agentbox-small "not found"
}

# field NUMBER: standard input, of under 128 bytes, as that field of a protobuf message.
field() {
	local bytes
	bytes=$(cat)
	printf '%b%s' "$(printf '\\x%02x' $(($1 << 3 | 2)) ${#bytes})" "$bytes"
}

# run_pod HANDLER: the CRI call with which a kubelet starts a pod. Prints the pod's id.
run_pod() {
	local LC_ALL=C request
	request=$({
		for number in 1 2 3; do echo "$1" | field "$number"; done | field 1
		echo /agentbox-pods | field 1 | field 8
	} | field 1 && echo "$1" | field 2)
	printf '\0\0\0\0%b%s' "$(printf '\\x%02x' ${#request})" "$request" |
		curl -sS -i --http2-prior-knowledge --unix-socket "$LAB/containerd/containerd.sock" \
			-H 'content-type: application/grpc' --data-binary @- -o "$LAB/reply" \
			http://localhost/runtime.v1.RuntimeService/RunPodSandbox
	grep -aoE '[0-9a-f]{64}' "$LAB/reply" || fail "$(tr -d '\0' <"$LAB/reply")"
}

@test "containerd: after a restart, a pod runs under a policy's handler" {
	local config pod pid
	start_engine containerd
	config=$LAB/containerd/containerd.toml
	engine load localhost/pause:test "$LAB/containerd/busybox" '["sleep", "1000"]'
	cli image export - localhost/pause:test | cli -n k8s.io image import -
	engine enter "$AGENTBOX" install containerd --config "$config"
	pid=$(engine enter pgrep -x containerd)
	engine enter kill "$pid"
	wait_for engine enter test ! -e "/proc/$pid"
	engine enter setsid -f containerd --config "$config" </dev/null &>"$LAB/restarted.log"
	wait_for file_has "$LAB/restarted.log" "Start streaming server"

	pod=$(run_pod agentbox-small)
	run cli -n k8s.io task metrics --format json "$pod"
	assert_json "$output" '.pids.limit == 37'
}
