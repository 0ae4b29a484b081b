# For tests that change the "host's" interfaces: each gets a network namespace of its own for that.
# shellcheck shell=bash

setup() {
	setup_bundle
	new_netns host
	RUNTIME=(nsenter "--net=$WORK/host.netns" "${RUNTIME[@]}")
}

# new_netns NAME: the namespace is $WORK/NAME.netns until teardown.
new_netns() {
	touch "$WORK/$1.netns"
	unshare "--net=$WORK/$1.netns" ip link set lo up
}

# in_netns NAME COMMAND...
in_netns() {
	nsenter "--net=$WORK/$1.netns" "${@:2}"
}

# host_ip COMMAND...: run each as a command of ip(8) on the host.
host_ip() {
	printf '%s\n' "$@" | in_netns host ip -batch -
}

container_ip() {
	nsenter --net --target "$(container_pid)" ip -json "$@"
}

# has_links NETNS NAME...: the namespace has exactly these interfaces, given in sorted order.
has_links() {
	[[ $(in_netns "$1" ip -json link | jq -r 'map(.ifname) | sort | join(" ")') == "${*:2}" ]]
}
