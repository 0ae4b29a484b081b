#!/usr/bin/env bats
# podman as an ordinary user, in the cgroup that systemd delegates to that user's manager.

load helpers

TESTER=4322

cli() {
	env -i PATH=/usr/sbin:/usr/bin HOME="$LAB/home" XDG_RUNTIME_DIR="/run/user/$TESTER" \
		DBUS_SESSION_BUS_ADDRESS="unix:path=/run/user/$TESTER/bus" \
		setpriv --reuid "$TESTER" --regid "$TESTER" --clear-groups podman "$@" 3>&-
}

setup_file() {
	local config
	prepare_vm
	config=$LAB/home/.config/containers
	useradd --uid "$TESTER" --user-group --home-dir "$LAB/home" podman-tester
	mkdir -p "$config"
	printf '%s\n' '[storage]' 'driver = "vfs"' >"$config/storage.conf"
	printf '%s\n' '[engine]' 'runtime = "agentbox"' 'runtime_supports_json = ["agentbox"]' \
		'events_logger = "file"' '[engine.runtimes]' "agentbox = [\"$AGENTBOX\"]" \
		>"$config/containers.conf"
	chown -R "$TESTER:$TESTER" "$LAB/home"
	systemctl start "user@$TESTER.service"
	import_busybox
}

teardown_file() {
	[[ -z ${LAB:-} ]] || systemctl stop "user@$TESTER.service"
}

@test "rootless podman with systemd: limits hold in the user's delegated cgroup" {
	client run -d --network none --log-driver none --memory=64m --pids-limit=50 \
		"$BUSYBOX" "${SERVICE[@]}"
	assert_limits_in_scope "/user@$TESTER.service/.*/libpod-[0-9a-f]+.scope"
	run inside "${HOG[*]}"
	assert_exit 137
}
