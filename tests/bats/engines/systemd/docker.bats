#!/usr/bin/env bats
# Docker's own service, which passes --systemd-cgroup.

load helpers

cli() {
	/usr/bin/docker "$@" 3>&-
}

setup_file() {
	prepare_vm
	mkdir -p /etc/docker /var/lib/containerd
	jq -n --arg path "$AGENTBOX" --arg data "$LAB/docker" \
		'{runtimes: {agentbox: {$path}}, "data-root": $data, bridge: "none", iptables: false}' \
		>/etc/docker/daemon.json
	systemctl start docker.service
	import_busybox
}

teardown_file() {
	[[ -z ${LAB:-} ]] || systemctl stop docker.socket docker.service containerd.service
}

@test "docker with systemd: a container lives in a scope, keeps an update over a reload, and stops" {
	local id scope
	id=$(client run -d --memory=64m --pids-limit=50 "$BUSYBOX" "${SERVICE[@]}")
	scope=/sys/fs/cgroup/system.slice/docker-$id.scope
	assert_json "$("$AGENTBOX" --root /run/docker/runtime-runc/moby state "$id")" '.status == "running"'
	assert_limits_in_scope "^0::/system.slice/docker-$id.scope"
	client update --memory=96m "$NAME"
	systemctl daemon-reload
	run inside 'cat /sys/fs/cgroup/memory.max; head -c 1 /dev/zero | wc -c; ls /tmp'
	assert_prints $((96 << 20)) 1 ready
	client stop "$NAME"
	assert_equal "$(exit_code)" 3
	wait_for test ! -e "$scope"
}
