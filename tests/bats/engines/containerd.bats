#!/usr/bin/env bats
# containerd through ctr, which has no update, cp, --init or --user for run. The Kubernetes suite
# covers update and cp under containerd.

load helpers
load scenarios
load ctr

setup_file() {
	start_engine containerd
	load_debian
}

@test "containerd: run passes on the output and the exit code" { scenario_run; }
@test "containerd: python3 runs in a Debian image" { scenario_python; }
@test "containerd: run on a terminal" { scenario_terminal; }
@test "containerd: piped stdin arrives whole" { scenario_stdin; }
@test "containerd: no descriptor of the engine reaches the container" { scenario_descriptors; }
@test "containerd: exec joins a detached container" { scenario_exec; }
@test "containerd: exec on a terminal" { scenario_exec_terminal; }
@test "containerd: stop delivers SIGTERM" { scenario_stop; }
@test "containerd: kill" { scenario_kill; }
@test "containerd: pause and resume" { scenario_pause; }
@test "containerd: an OOM kill gives 137" { scenario_oom; }

@test "containerd: the runtime under test holds the container" {
	start_service
	assert_runtime_knows "$NAME" "$(container_pid)" --root /run/containerd/runc/default
}

@test "containerd: task ps lists the container's processes" {
	local pid
	client run -d "$BUSYBOX" sh -c 'sleep 1001 & exec sleep 1002'
	pid=$(wait_for engine enter pgrep -fx 'sleep 1001')
	run client ps "$NAME"
	assert_success
	assert_equal "$(awk 'NR > 1 { print $1 }' <<<"$output" | sort -n | xargs)" "$(container_pid) $pid"
}

@test "containerd: task metrics" {
	start_holding_memory
	run cli task metrics --format json "$NAME"
	assert_success
	assert_json "$output" '.pids.current == 2 and
		(.memory | .usage.usage? // .usage | . > 20 * 1048576 and . < 30 * 1048576)'
}

# ctr has no flag for it, so the mapping goes into the network's configuration.
@test "containerd: a published port" {
	local network=/etc/cni/net.d/10-lab.conflist
	engine enter jq '.plugins[1].runtimeConfig.portMappings =
		[{hostPort: 8080, containerPort: 80, protocol: "tcp"}]' "$network" >network.json
	engine enter cp network.json "$network"
	client run -d --cni "$BUSYBOX" httpd -f -h /www
	wait_for prints hello fetch http://192.0.2.1:8080/
}

@test "containerd: a program that cannot start is named, with the cause" {
	run client run --rm "$BUSYBOX" absent
	assert_failure absent "executable file not found"
	run client run --rm "$BUSYBOX" /etc/passwd
	assert_failure /etc/passwd "permission denied"
}

@test "containerd: --with-ns joins another container's network and the host's processes" {
	client run -d "$BUSYBOX" httpd -f -h /www
	wait_for inside 'wget -qO- http://127.0.0.1/'
	run cli run --rm --with-ns "network:/proc/$(container_pid)/ns/net" --with-ns pid:/proc/1/ns/pid \
		"$BUSYBOX" "$NAME-guest" sh -c 'wget -qO- http://127.0.0.1/; cat /proc/1/comm'
	assert_prints hello tini
}
