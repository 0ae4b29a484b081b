#!/usr/bin/env bats
# Docker, with a policy in the runtimeArgs of the runtime "agentbox-args".
# shellcheck disable=SC2016 # the container's shell expands the scripts

load helpers

setup_file() {
	export POLICY=$BATS_FILE_TMPDIR/policy.json AUDIT=$BATS_FILE_TMPDIR/audit.jsonl
	echo the-real-value >"$BATS_FILE_TMPDIR/key"
	jq -n --arg audit "$AUDIT" --arg key "$BATS_FILE_TMPDIR/key" '{
		network: {allow: [{host: "web", resolvesTo: ["172.16.0.0/12"]}]},
		secrets: [{env: "KEY", file: $key, hosts: ["api.example"]}],
		limits: {pids: 40}, seccomp: "agent", audit: $audit}' >"$POLICY"
	RUNTIME_ARGS="[\"--policy\", \"$POLICY\"]" start_engine docker
	cli network create lan
	cli run -d --runtime=agentbox --name web --network lan --network-alias other "$BUSYBOX" httpd -f -h /www
}

client() {
	if [[ $1 == run ]]; then
		cli run --runtime=agentbox-args --name "$NAME" "${@:2}"
	else
		cli "$@"
	fi
}

TRY='for host in web other; do wget -qO- http://$host/ 2>/dev/null || echo refused; done'

@test "docker: a policy's names resolve through Docker's own resolver, also for exec" {
	start_service --network lan --cap-add NET_ADMIN
	run inside "$TRY; echo \$KEY; $(cgroup_script pids.max pids/pids.max)"
	assert_prints hello refused agentbox-KEY-placeholder 40
	run "$AGENTBOX" --policy "$POLICY" audit --denied "$(inspect Id | cut -c1-12)"
	assert_contains "$output" "lookup deny other"
}

@test "docker: a published port works under a policy, and after a restart" {
	client run -d -p 8080:80 "$BUSYBOX" httpd -f -h /www
	wait_for prints hello fetch http://192.0.2.1:8080/
	assert_equal "$(fetch http://127.0.0.1:8080/)" hello
	client restart -t 0 "$NAME"
	wait_for prints hello fetch http://192.0.2.1:8080/
}

@test "docker: a container with no policy inherits that of the network it joins" {
	start_service --network lan
	run cli run --rm --runtime=agentbox --network "container:$NAME" "$BUSYBOX" sh -c "$TRY"
	assert_prints hello refused
}

@test "docker: a policy holds with --network host, and refuses --cap-add SYS_ADMIN" {
	run client run --rm --network host "$BUSYBOX" sh -c 'ip -o link | cut -d" " -f2'
	assert_prints lo:
	run client run --rm --cap-add SYS_ADMIN "$BUSYBOX" true
	assert_failure "cannot hold against CAP_SYS_ADMIN"
}
