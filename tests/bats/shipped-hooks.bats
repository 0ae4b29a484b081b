#!/usr/bin/env bats
# The hooks that are installed with agentbox.
# shellcheck disable=SC2016 # jq expands the filters

load helpers
load network

HOOKS=${AGENTBOX%/*}/../libexec/agentbox/hooks

# add_hook STAGE NAME ARGUMENT...
add_hook() {
	configure '.hooks[$stage] += [{path: $path, args: ($words | split(" "))}]' \
		--arg stage "$1" --arg path "$HOOKS/$2" --arg words "${*:2}"
}

add_bridge() {
	host_ip "link add br0 mtu 1400 up type bridge" \
		"address add 192.0.2.1/24 dev br0" "address add 2001:db8::1/64 dev br0 nodad" \
		"address add 198.51.100.1/32 dev lo" "address add 2001:db8:1::1/128 dev lo"
}

# assert_bridge_refuses PART ARGUMENT...
assert_bridge_refuses() {
	configure 'del(.hooks)'
	add_hook createRuntime bridge "${@:2}"
	assert_refused "$1"
}

@test "bridge: the container reaches the host through its gateways, and the veth goes with it" {
	add_bridge
	add_hook createRuntime bridge --bridge br0 --address 192.0.2.2/24 --gateway 192.0.2.1 \
		--address 2001:db8::2/64 --gateway 2001:db8::1
	run_script 'ping -c 1 198.51.100.1 >/dev/null; ping -c 1 2001:db8:1::1 >/dev/null
		cat /sys/class/net/eth0/mtu' 'grant(["NET_RAW"])'
	assert_prints 1400
	wait_for has_links host br0 lo
}

@test "bridge: two containers reach each other, one from a user namespace" {
	add_bridge
	add_hook createRuntime bridge --bridge br0 --address 192.0.2.2/24
	echo served >"$ROOTFS/tmp/index.html"
	set_script 'exec httpd -f -p 8080 -h /tmp'
	start_container
	wait_for inside 'wget -qO- http://127.0.0.1:8080/'
	new_bundle client
	add_hook createRuntime bridge --bridge br0 --address 192.0.2.3/24 --interface lan
	run_script 'ls /sys/class/net; wget -qO- http://192.0.2.2:8080/' 'user_namespace(100000)'
	assert_prints lan lo served
}

@test "bridge: a mistake in the arguments fails create, and is named" {
	add_bridge
	assert_bridge_refuses usage: --bridge br0
	assert_bridge_refuses usage: --bridge br0 --address 192.0.2.2/24 --unknown
	assert_bridge_refuses "lacks a prefix length" --bridge br0 --address 192.0.2.2
	assert_bridge_refuses "from 0 to 32" --bridge br0 --address 192.0.2.2/33
	assert_bridge_refuses "not an IP address" --bridge br0 --address 192.0.2/24
	assert_bridge_refuses "bridge br1: No such device" --bridge br1 --address 192.0.2.2/24
	assert_bridge_refuses "lo is not a bridge" --bridge lo --address 192.0.2.2/24
	assert_bridge_refuses "add lo to" --bridge br0 --address 192.0.2.2/24 --interface lo
	has_links host br0 lo
}

@test "bridge: a failure leaves no veth in a joined namespace" {
	add_bridge
	new_netns pod
	configure 'namespace("network"; $pod)' --arg pod "$WORK/pod.netns"
	assert_bridge_refuses "gateway 203.0.113.1" --bridge br0 --address 192.0.2.2/24 \
		--gateway 203.0.113.1
	has_links pod lo
	has_links host br0 lo
}

@test "bridge: a container on the host's network is refused" {
	add_bridge
	configure 'without_namespace("network")'
	assert_bridge_refuses "no network namespace of its own" --bridge br0 --address 192.0.2.2/24
	has_links host br0 lo
}

@test "event-log: a container's life is three lines, in a file that only its owner reads" {
	local log=$WORK/new/events stage
	for stage in createRuntime poststart poststop; do
		add_hook "$stage" event-log "$log"
	done
	configure '.annotations = {note: "two\nlines, \"naïve\""}'
	create_container
	runtime start "$ID"
	runtime delete --force "$ID"
	assert_equal "$(wc -l <"$log") $(stat -c %a "$log")" "3 600"
	assert_json "$(<"$log")" 'map(.event) == ["create", "start", "stop"] and .[1].pid == $pid
		and all(.id == $id and .bundle == $bundle and .annotations.note == "two\nlines, \"naïve\"")
		and all(.time | test("^[0-9-]{10}T[0-9:.]+Z$"))' \
		--slurp --arg id "$ID" --arg bundle "$BUNDLE" --argjson pid "$(container_pid)"
}

@test "event-log: an argument names the event" {
	add_hook prestart event-log "$WORK/events" prestart
	run_script true
	assert_success
	assert_json "$(<"$WORK/events")" '.event == "prestart" and .status == "creating"'
}

@test "event-log: long lines from many writers stay whole" {
	local writers=() writer
	jq -n '{id: "a", status: "running", annotations: {long: ("x" * 100000)}}' >state.json
	for writer in {1..20}; do
		"$HOOKS/event-log" "$WORK/events" <state.json &
		writers[writer]=$!
	done
	wait "${writers[@]}"
	assert_json "$(<"$WORK/events")" 'length == 20 and all(.annotations.long | length == 100000)' --slurp
}

@test "event-log: bad input and a link in place of the file are refused" {
	run "$HOOKS/event-log" "$WORK/events" <<<'{"status":'
	assert_failure "the state on standard input"
	run "$HOOKS/event-log" "$WORK/events" <<<'[]'
	assert_failure 'has no "status"'
	run "$HOOKS/event-log" events <<<'{"status": "running"}'
	assert_failure usage:
	ln -s "$WORK/events" "$WORK/link"
	run "$HOOKS/event-log" "$WORK/link" <<<'{"status": "running"}'
	assert_failure "open $WORK/link"
	[[ ! -e $WORK/events ]]
}
