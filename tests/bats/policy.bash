# For tests of policies. Each test has POLICY, the file under which `runtime` creates containers,
# and AUDIT, a place for its log.
# shellcheck shell=bash disable=SC2034,SC2016 # the tests read the variables; jq expands filters

setup_policy() {
	POLICY=$WORK/policy.json
	AUDIT=$WORK/log/audit.jsonl
	PLAIN_RUNTIME=("${RUNTIME[@]}")
	RUNTIME+=(--policy "$POLICY")
	policy '{}'
}

# policy FILTER [JQ OPTION...]: write the policy. FILTER may use $audit and $work.
policy() {
	jq -n --arg audit "$AUDIT" --arg work "$WORK" "${@:2}" "$1" >"$POLICY"
}

# annotate KEY VALUE
annotate() {
	configure '.annotations[$key] = $value' --arg key "$1" --arg value "$2"
}

# audit_has CONDITION: some line of the log meets it.
audit_has() {
	[[ -e $AUDIT && $(jq --slurp "any($1)" "$AUDIT") == true ]]
}

# assert_audited CONDITION...
assert_audited() {
	local condition
	for condition; do
		audit_has "$condition" || fail "no line has: $condition" "$(<"$AUDIT")" || return
	done
}

# assert_verdicts CALL=VERDICT...: with profiles.bash. They hold for the first process and for exec,
# with no other profile, and with both an engine's and a policy's that allow those calls.
assert_verdicts() {
	local way
	install_support verdict
	for way in alone stacked; do
		if [[ $way == stacked ]]; then
			jq -n '{defaultAction: "SCMP_ACT_ALLOW", architectures: ["SCMP_ARCH_X86", "SCMP_ARCH_X32"]}' \
				>"$WORK/open.json"
			policy "$(<"$POLICY")"' | .seccomp = $work + "/open.json"'
			configure '.linux.seccomp = $open[0]' --slurpfile open "$WORK/open.json"
		fi
		run verdicts first "${@%=*}"
		assert_prints "${@#*=}" || return
		set_script 'exec sleep 1000'
		start_container
		run verdicts exec "${@%=*}"
		assert_prints "${@#*=}" || return
		runtime delete --force "$ID"
	done
}

# under first|exec COMMAND...
under() {
	if [[ $1 == exec ]]; then
		runtime exec "$ID" "${@:2}"
	else
		set_script "${*:2}"
		runtime run "$ID" </dev/null
	fi
}

# monitor_field FILTER: from the record of the container's monitor.
monitor_field() {
	jq -r ".siblings[] | select(.name == \"monitor\") | $1" "$STATE/$ID/state.json"
}

# Deletes the container, and checks that its monitor has gone too.
delete_with_monitor() {
	local pid directories directory
	pid=$(monitor_field .pid)
	directories=$(monitor_field '.cgroups[].path')
	runtime delete --force "$ID"
	has_exited "$pid" || fail "the monitor is alive" || return
	for directory in $directories; do
		[[ ! -e $directory ]] || fail "left behind: $directory" || return
	done
	assert_nothing_left && assert_equal "$(find "$STATE" -name '.net@*')" ""
}

# With network.bash. The runtime is in the namespace "host", and the engine's is "box", at
# 203.0.113.2. Each has a link to "world", and a name server that gives every name the address of
# the web server there.
setup_world() {
	local side
	WIRE=$(support wire)
	new_netns world
	in_netns world ip address add 198.51.100.7/32 dev lo
	mkdir "$WORK/www"
	echo hello >"$WORK/www/index.html"
	background nsenter "--net=$WORK/world.netns" busybox httpd -f -h "$WORK/www"
	for side in host:192.0.2 box:203.0.113; do
		connect_to_world "${side%:*}" "${side#*:}"
	done
	RUNTIME=(nsenter "--net=$WORK/host.netns" "${RUNTIME[@]}")
	printf 'nameserver 127.0.0.11\nsearch example\n' >"$WORK/resolv.conf"
	join_network "$WORK/box.netns"
}

# connect_to_world NETNS PREFIX
connect_to_world() {
	new_netns "$1"
	in_netns world ip -batch - <<-EOT
		link add $1 up type veth peer eth0 netns $WORK/$1.netns
		address add $2.1/24 dev $1
	EOT
	in_netns "$1" ip -batch - <<-EOT
		address add $2.2/24 dev eth0
		link set eth0 up
		route add default via $2.1
	EOT
	background nsenter "--net=$WORK/$1.netns" "$WIRE" dns 127.0.0.11 53
	wait_for in_netns "$1" busybox wget -qO /dev/null http://198.51.100.7/ 2>/dev/null
	wait_for eval "in_netns $1 ss -Huln | grep -q :53"
}

# join_network PATH
join_network() {
	configure 'namespace("network"; $path) | bind($file; "/etc/resolv.conf")' \
		--arg path "$1" --arg file "$WORK/resolv.conf"
}

# A script that prints "hello" or "refused" for each of three hosts, which are all one server.
TRY_HOSTS='for host in a.example b.example 198.51.100.7; do
	wget -qO- "http://$host/" 2>/dev/null || echo refused; done'
