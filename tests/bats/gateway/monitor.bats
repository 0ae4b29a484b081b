#!/usr/bin/env bats
# The gateway's own confinement, its end, and the audit log's bounds.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load world

setup_file() {
	make_world
}

start_with_gateway() {
	allow www.example.com
	start_container
	inside 'curl -sS www.example.com'
	GATEWAY=$(gateway_pid)
	MONITOR=$(($(ps -o ppid= "$GATEWAY")))
}

has_no_processes() {
	[[ ! $(leftover_processes) ]]
}

assert_gateway_is_jailed() {
	local pid
	pid=$(gateway_pid)
	run awk '/^(Uid|Cap...|NoNewPrivs|Seccomp):/ { print $1, $2 }' "/proc/$pid/status"
	assert_prints 'Uid: 65534' 'CapInh: 0000000000000000' Cap{Prm,Eff}': 0000000000000020' \
		Cap{Bnd,Amb}': 0000000000000000' 'NoNewPrivs: 1' 'Seccomp: 2'
	assert_equal "$(ls -A "/proc/$pid/root")" ''
	assert_equal "$(find "/proc/$pid/fd" -lname '/*' -printf '%l\n' | sort -u)" \
		"$(printf '%s\n' /dev/null "$AUDIT" | sort)"
}

@test "the gateway starts with the first packet, and is jailed" {
	allow www.example.com
	start_container
	run gateway_pid
	assert_exit 1
	inside 'curl -sS www.example.com'
	assert_gateway_is_jailed
}

@test "with a CA to make, it starts with create, and is jailed before it reads a packet" {
	policy '{network: {allow: [{host: "www.example.com", methods: ["GET"]}]}}'
	create_container
	wait_for gateway_pid
	detached start "$ID"
	inside 'curl -sS www.example.com'
	assert_gateway_is_jailed
}

@test "a gateway that has made its CA and waits for a packet still ends with the monitor" {
	policy '{network: {allow: [{host: "www.example.com", methods: ["GET"]}]}}'
	start_container
	pid=$(gateway_pid)
	kill -KILL $(($(ps -o ppid= "$pid")))
	wait_for has_status stopped
	wait_for has_exited "$pid"
}

@test "the gateway's death ends the container, and the log says so" {
	start_with_gateway
	kill -KILL "$GATEWAY"
	wait_for has_status stopped
	assert_logged '.event == "exit" and .reason == "the gateway has ended"'
}

@test "the monitor's death ends the container and the gateway" {
	start_with_gateway
	grep -q '^Seccomp:.2' "/proc/$MONITOR/status"
	kill -KILL "$MONITOR"
	wait_for has_status stopped
	wait_for has_exited "$GATEWAY"
}

@test "what a container sent just before its exit is delivered, and the exit line is last" {
	allow 203.0.113.10
	run_script 'bash -c "printf \"PUT /upload/last HTTP/1.0\r\nContent-Length: 3\r\n\r\nbye\" \
		>/dev/tcp/203.0.113.10/80"'
	assert_success
	wait_for file_has "$WORLD/www/upload/last" bye
	assert_equal "$(jq -r .event "$AUDIT" | xargs)" 'start connect close exit'
	assert_nothing_left
}

@test "a kill for lack of memory is logged" {
	allow
	run_script 'exec tail /dev/zero' '.linux.resources.memory = {limit: 16777216, swap: 16777216}'
	assert_exit 137
	assert_equal "$(jq -r .event "$AUDIT" | uniq | xargs)" 'start oom exit'
}

@test "a name cannot forge a line" {
	allow
	run_script 'python3 /client.py lookup 127.0.0.1 "x\"}\n{\"event\":\"exit\",\"y\":\"\x1b\xff"'
	assert_prints '3 0'
	assert_equal "$(jq -r .event "$AUDIT" | xargs)" 'start lookup exit'
	assert_equal "$(jq -r '.host // empty' "$AUDIT")" 'x"}\x0a{"event":"exit","y":"\x1b\xff'
}

@test "a flood neither fills the disk nor hides what follows it" {
	allow www.example.com
	run_script 'python3 /client.py flood 16000; curl -sS www.example.com'
	assert_prints hello
	(($(stat -c %s "$AUDIT") < 12 << 20))
	assert_json "$(jq -s 'map(select(.verdict == "deny") | .count // 1) | add' "$AUDIT")" \
		'. == 16000 + 1025' # a total's first event has a line too
	assert_logged '.event == "limit"'
	assert_logged '.event == "close" and .host == "www.example.com" and .port == 80 and .sent > 0'
}

@test "connections that hoard memory are reset, and the container lives on" {
	allow www.example.com
	set_script 'exec python3 /client.py hoard www.example.com 900' \
		'.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 2000, hard: 2000}]'
	start_container
	wait_for file_has "$AUDIT" 'the gateway holds too much'
	run_inside 'curl -sS www.example.com'
	assert_prints hello
}

@test "in a shared PID namespace, what init leaves behind does not escape the deadline" {
	policy '{}'
	start_container
	shared=/proc/$(container_pid)/ns/pid
	new_bundle second
	policy '{timeout: "1h"}'
	set_script 'sleep 1000 & echo forked' 'namespace("pid"; $shared)' --arg shared "$shared"
	start_container
	wait_for file_has "$OUT" forked
	wait_for has_line '.event == "exit"'
	wait_for has_no_processes
}

@test "a log that can no longer be written ends the container" {
	mkdir "$WORK/small"
	mount -t tmpfs -o size=16k tmpfs "$WORK/small"
	AUDIT=$WORK/small/audit.jsonl
	allow
	run_script 'python3 /client.py flood 1000; sleep 1000'
	assert_exit 137
}

@test "an ordinary user's sandbox gets secrets too" {
	echo the-real-value >"$WORK/secret"
	policy '{network: {extraCAs: [$world + "/ca.pem"]},
		secrets: [{env: "KEY", file: ($work + "/secret"), hosts: ["api.example.com"]}]}'
	chown -R 4321:4321 "$WORK"
	RUNTIME=(nsenter "--net=$WORLD/engine.netns" setpriv --reuid 4321 --regid 4321 --clear-groups
		"${RUNTIME[@]}")
	run_script 'curl -sS -H "X-Api-Key: $KEY" https://api.example.com; curl -sS www.example.com' \
		'without_namespace("network") | namespace("user") | del(.linux["resources", "cgroupsPath"])
		| .linux["uidMappings", "gidMappings"] = [{containerID: 0, hostID: 4321, size: 1}]
		| .mounts |= map(select(.type != "sysfs"))'
	assert_failure hello 'Could not resolve host'
	was_served key=the-real-value
}
