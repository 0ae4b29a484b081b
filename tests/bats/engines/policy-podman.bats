#!/usr/bin/env bats
# podman, with a policy from annotations. The node serves the same page on ports 8000 and 8001.
# shellcheck disable=SC2016 # the container's shell expands the scripts

load helpers

ALLOW=(--annotation agentbox.net.allow=192.0.2.1:8000)
TRY='for port in 8000 8001; do wget -qO- http://192.0.2.1:$port/ 2>/dev/null || echo refused; done'

setup_file() {
	local port
	start_engine podman
	for port in 8000 8001; do
		engine enter busybox httpd -p "$port" -h "$LAB/podman/busybox/www" </dev/null &>/dev/null
	done
}

@test "podman: the annotation limits the network, and a published port works" {
	client run -d "${ALLOW[@]}" -p 8080:80 "$BUSYBOX" httpd -f -h /www
	wait_for prints hello fetch http://192.0.2.1:8080/
	run inside "$TRY"
	assert_prints hello refused
}

@test "podman: it holds with --uidmap, where the network comes between create and start" {
	run client run --rm "${ALLOW[@]}" --uidmap 0:100000:65536 --gidmap 0:100000:65536 "$BUSYBOX" sh -c "$TRY"
	assert_prints hello refused
}

@test "podman: a container that joins the network inherits its policy" {
	start_service "${ALLOW[@]}"
	run cli run --rm --network "container:$NAME" "$BUSYBOX" sh -c "$TRY"
	assert_prints hello refused
}

@test "podman: a detached container ends at its deadline" {
	client run -d --annotation agentbox.timeout=2s "$BUSYBOX" "${SERVICE[@]}"
	assert_equal "$(exit_code)" 3
}
