#!/usr/bin/env bats
# An ordinary user's podman, with slirp4netns and a policy from an annotation.

load helpers

setup_file() {
	ROOTLESS=subids start_engine podman
}

@test "rootless podman: under a policy a published port works, and only what is allowed is reached" {
	local port
	for port in 8000 8001; do
		engine enter busybox httpd -p "$port" -h "$LAB/podman/busybox/www" </dev/null &>/dev/null
	done
	client run -d --annotation agentbox.net.allow=192.0.2.1:8000 -p 8080:8080 "$BUSYBOX" httpd -fp 8080 -h /www
	wait_for prints hello fetch http://192.0.2.1:8080/
	run inside 'wget -qO- http://192.0.2.1:8000/; wget -qO- http://192.0.2.1:8001/ 2>/dev/null || echo refused'
	assert_prints hello refused
}
