#!/usr/bin/env bats
# A microVM's network, without an engine. The runtime is in the namespace "host", which is also the
# container's neighbour; the container's own namespace is "box". It needs KVM, and
# AGENTBOX set to agentbox-vm.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load ../helpers
load ../network

setup() {
	setup_bundle
	new_netns host
	new_netns box
	RUNTIME=(nsenter "--net=$WORK/host.netns" "${RUNTIME[@]}")
	install_support wire
	WIRE=$(support wire)
	background nsenter "--net=$WORK/host.netns" "$WIRE" serve :: 7000
	join_box
}

join_box() {
	configure 'namespace("network"; $path)' \
		--arg path "$WORK/box.netns"
}

box_ip() {
	printf '%s\n' "$@" | in_netns box ip -batch -
}

# add_network N MTU: the host is 10.N.0.1 and fd0N::1, and the container's ethN ends in 2.
add_network() {
	host_ip "link add veth$1 mtu $2 up type veth peer eth$1 mtu $2 netns $WORK/box.netns" \
		"address add 10.$1.0.1/24 dev veth$1" "address add fd0$1::1/64 dev veth$1 nodad"
	box_ip "link set eth$1 address 02:00:00:00:0$1:02 up" \
		"address add 10.$1.0.2/24 dev eth$1" "address add fd0$1::2/64 dev eth$1 nodad"
}

# seen_as CLIENT NETNS ADDRESS PORT: over TCP and UDP, the server there sees that client.
seen_as() {
	local transport
	for transport in tcp udp; do
		assert_equal "$(in_netns "$2" "$WIRE" "$transport" "$3" "$4")" "$1" || return
	done
}

# Serves port 7000 on every address, and 7001 on 127.0.0.1 alone.
start_servers() {
	set_script 'wire serve 127.0.0.1 7001 & wire serve :: 7000 &
		until wire tcp 127.0.0.1 7001 && wire tcp ::1 7000; do sleep 0.1; done 2>/dev/null
		echo serving; wait'
	start_container
	wait_for file_has "$OUT" serving
}

@test "the guest has the namespace's interface, and can use it from its first instruction" {
	add_network 0 1400
	host_ip "address add 192.0.2.9/32 dev lo" "address add 2001:db8::9/128 dev lo"
	box_ip "route add default via 10.0.0.1" "route add default via fd00::1" \
		"neighbour add 10.0.0.77 lladdr 02:00:00:00:00:77 dev eth0"
	run_script 'wire udp fd00::1 7000; wire udp 10.0.0.1 7000
		wire tcp 2001:db8::9 7000; wire tcp 192.0.2.9 7000
		cat /sys/class/net/eth0/mtu /sys/class/net/eth0/address
		ip route | cut -d" " -f1-3; grep -o 02:00:00:00:00:77 /proc/net/arp'
	assert_prints fd00::2 10.0.0.2 fd00::2 10.0.0.2 1400 02:00:00:00:00:02 \
		"default via 10.0.0.1" "10.0.0.0/24 dev eth0" 02:00:00:00:00:77
}

@test "neighbours and the namespace's own clients reach the guest's servers" {
	add_network 0 1500
	start_servers
	seen_as 10.0.0.1 host 10.0.0.2 7000
	seen_as fd00::1 host fd00::2 7000
	seen_as 127.254.254.254 box 127.0.0.1 7001
	seen_as 192.0.0.8 box 10.0.0.2 7000
	seen_as 100::8 box fd00::2 7000

	run in_netns box "$WIRE" tcp 127.0.0.1 7002
	assert_failure "Connection refused"
	run in_netns box "$WIRE" tcp 10.0.0.2 7001
	assert_failure "Connection refused"
}

@test "a server on the guest's loopback is closed to the network" {
	add_network 0 1500
	start_servers
	# The host's way to 127.0.0.1 now leads through the container's interface.
	in_netns host sysctl -qw net.ipv4.conf.veth0.route_localnet=1
	host_ip "address flush dev lo" "route add 127.0.0.1 via 10.0.0.2"
	run in_netns host timeout 3 "$WIRE" tcp 127.0.0.1 7001
	assert_exit 124
	seen_as 10.0.0.1 host 10.0.0.2 7000
}

@test "megabytes pass both ways unchanged, with jumbo frames" {
	add_network 0 9000
	head -c 8M /dev/urandom >"$WORK/data"
	background nsenter "--net=$WORK/host.netns" busybox httpd -f -p 8000 -h "$WORK"
	set_script 'wget -qO /dev/data http://10.0.0.1:8000/data; exec httpd -f -p 8000 -h /dev' \
		'.mounts[1].options |= map(sub("size=1m"; "size=16m"))'
	start_container
	wait_for in_netns host busybox wget -qO "$WORK/returned" http://10.0.0.2:8000/data
	cmp "$WORK/data" "$WORK/returned"
}

@test "each of two networks has an interface in the guest" {
	add_network 0 1400
	add_network 1 1500
	start_servers
	seen_as 10.0.0.1 host 10.0.0.2 7000
	seen_as 10.1.0.1 host 10.1.0.2 7000
	seen_as fd00::1 host fd00::2 7000
	seen_as fd01::1 host fd01::2 7000
	run inside 'cd /sys/class/net; cat eth0/mtu eth0/address eth1/mtu eth1/address'
	assert_prints 1400 02:00:00:00:00:02 1500 02:00:00:00:01:02
}

@test "an interface that appears between create and start is the guest's, without IPv6 if it has none" {
	set_script 'wire tcp 10.0.0.1 7000; grep -c eth0 /proc/net/if_inet6'
	create_container
	add_network 0 1500
	in_netns box sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1
	runtime start "$ID"
	wait_for has_status stopped
	assert_equal "$(<"$OUT")" $'10.0.0.2\n0'
}

@test "without a network, only the loopback is up and the namespace gets no tap" {
	start_servers
	has_links box lo
	run inside 'ip -o link | grep UP | cut -d: -f2; ip route'
	assert_prints " lo"
}

@test "a namespace serves one microVM at a time, and is whole again after a kill" {
	add_network 0 1500
	start_servers
	new_bundle second
	install_support wire
	join_box
	assert_refused "network namespace" "another microVM"
	seen_as 10.0.0.1 host 10.0.0.2 7000

	use_bundle box
	kill -KILL "$(container_pid)"
	wait_for has_status stopped
	seen_as 10.0.0.2 box 10.0.0.1 7000
	wait_for has_links box eth0 lo

	use_bundle second
	run_script 'wire tcp 10.0.0.1 7000'
	assert_prints 10.0.0.2
	seen_as fd00::2 box fd00::1 7000
}

@test "the runtime's own network namespace is refused" {
	configure 'del(.hostname) | namespace("network"; $path)' --arg path "$WORK/host.netns"
	assert_refused "host's network namespace" "$WORK/host.netns"
	has_links host lo
}

@test "an interface that the guest cannot have fails start, and the program never runs" {
	box_ip "tuntap add tunnel0 mode tun" "link set tunnel0 up"
	set_script 'echo ran'
	create_container
	run runtime start "$ID"
	assert_failure tunnel0 Ethernet
	assert_status stopped
	refute_contains "$(<"$OUT")" ran
	has_links box lo tunnel0
}
