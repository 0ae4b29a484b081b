#!/usr/bin/env bats
# linux.netDevices. Each device is one end of a veth pair, whose other end stays on the host.
# shellcheck disable=SC2016 # jq expands the filters

load helpers
load network

# add_device NAME...
add_device() {
	local name
	for name; do
		host_ip "link add name $name type veth peer name $name-far" "link set $name-far up"
	done
}

# Everything about the host's network that a move would lose.
host_network() {
	in_netns host ip -json address | jq -S 'map({ifname, address, mtu, master,
		up: any(.flags[]; . == "UP"),
		addresses: [.addr_info[] | select(.scope == "global") | {local, prefixlen}]}) | sort_by(.ifname)'
	in_netns host ip -4 route show table all
	in_netns host ip -6 route show proto boot
}

@test "a device moves in under its own name, is up, and carries traffic" {
	add_device nic
	host_ip "address add 192.0.2.2/24 dev nic" "address add 192.0.2.1/24 dev nic-far"
	run_script 'ping -c 1 192.0.2.1 >/dev/null; ls /sys/class/net' \
		'.linux.netDevices = {nic: {}} | grant(["NET_RAW"])'
	assert_prints lo nic
}

@test "a device is renamed, and keeps its hardware address and MTU" {
	add_device nic
	host_ip "link set nic address 02:00:00:00:00:07 mtu 1400 up"
	configure '.linux.netDevices = {nic: {name: "eth7"}}'
	create_container
	has_links host lo nic-far
	assert_json "$(container_ip link show eth7)" \
		'.[0] | .address == "02:00:00:00:00:07" and .mtu == 1400 and any(.flags[]; . == "UP")'
}

@test "permanent global addresses move with the device, and no others" {
	add_device nic
	host_ip "address add 192.0.2.2/24 broadcast + dev nic" \
		"address add 192.0.2.3/24 dev nic label nic:1" \
		"address add 198.51.100.1 peer 198.51.100.2 dev nic" \
		"address add 2001:db8::2/64 dev nic nodad" \
		"address add 203.0.113.1/24 dev nic valid_lft 900 preferred_lft 900" \
		"address add 2001:db8:1::2/64 dev nic valid_lft 900 preferred_lft 900" \
		"address add 169.254.0.2/16 dev nic scope link"
	configure '.linux.netDevices = {nic: {name: "eth0"}}'
	create_container
	assert_json "$(container_ip address show eth0)" '.[0].addr_info
		| map(select(.local | startswith("fe80") | not)
			| [.local, .prefixlen, .broadcast // .address // .nodad]) | sort == [
		["192.0.2.2", 24, "192.0.2.255"], ["192.0.2.3", 24, null],
		["198.51.100.1", 32, "198.51.100.2"], ["2001:db8::2", 64, true]]'
}

@test "templates take the free numbers, and never a name that another device asks for" {
	add_device one two three
	configure '.linux.netDevices = {one: {name: "eth%d"}, two: {name: "eth%d"}, three: {name: "eth0"}}'
	host_ip "link set three mtu 1300"
	create_container
	assert_json "$(container_ip link)" 'map([.ifname, .mtu]) | sort
		== [["eth0", 1300], ["eth1", 1500], ["eth2", 1500], ["lo", 65536]]'
}

@test "a device moves into a joined namespace that uses its name and index, and stays after delete" {
	new_netns pod
	in_netns pod ip link add nic type veth peer name eth0
	add_device nic
	host_ip "address add 192.0.2.2/24 dev nic"
	run_script true 'namespace("network"; $pod) | .linux.netDevices = {nic: {name: "eth%d"}}' \
		--arg pod "$WORK/pod.netns"
	assert_success
	has_links pod eth0 eth1 lo nic
	assert_contains "$(in_netns pod ip address show eth1)" 192.0.2.2/24
}

@test "a device moves into a container that has a user namespace" {
	add_device nic
	run_script 'ls /sys/class/net' 'user_namespace(100000) | .linux.netDevices = {nic: {}}'
	assert_prints lo nic
}

@test "a missing device, a taken name or a long one is refused before anything moves" {
	local before
	add_device one two
	before=$(in_netns host ip -oneline link)
	configure '.linux.netDevices = {one: {}, missing: {}}'
	assert_refused missing
	configure '.linux.netDevices = {one: {}, two: {name: "lo"}}'
	assert_refused "already has an interface called lo"
	configure '.linux.netDevices = {one: {}, two: {name: "sixteen-letters-"}}'
	assert_refused sixteen-letters-
	assert_equal "$(in_netns host ip -oneline link)" "$before"
}

@test "when a device cannot move, those before it go back as they were" {
	local before
	add_device one two
	host_ip "link add unmovable type bridge" "link set two master unmovable" "link set one up" \
		"address add 192.0.2.2/24 dev one" "address add 2001:db8::2/64 dev one nodad" \
		"route add 198.51.100.1 dev one" "route add default via 198.51.100.1 metric 7" \
		"route add 203.0.113.0/24 via 192.0.2.1 table 300" \
		"route add 2001:db8:1::/64 via 2001:db8::1"
	before=$(host_network)
	configure '.linux.netDevices = {one: {name: "eth0"}, two: {name: "eth1"}, unmovable: {}}'
	assert_refused unmovable
	assert_equal "$(host_network)" "$before"
}

@test "two devices cannot take one name, and both go back" {
	add_device one two
	configure '.linux.netDevices = {one: {name: "eth0"}, two: {name: "eth0"}}'
	assert_refused eth0
	has_links host lo one one-far two two-far
}

@test "without a network namespace, netDevices is refused" {
	add_device nic
	configure 'without_namespace("network") | .linux.netDevices = {nic: {name: "eth0"}}'
	assert_refused
	has_links host lo nic nic-far
}
