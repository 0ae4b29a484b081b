#!/usr/bin/env bats
# Choosing a policy, and all of it but the network: limits, seccomp, the deadline and the audit log.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2034 # the helpers read the variables
# bats file_tags=unlike-runc

load helpers
load policy
load profiles
load throwaway

setup() {
	setup_bundle
	setup_policy
}

teardown() {
	teardown_bundle
	drop_throwaways
}

@test "a link's name chooses the policy, and a missing one fails the container" {
	throwaway_policies
	ln -s "$AGENTBOX" "$WORK/agentbox-small"
	RUNTIME=("$WORK/agentbox-small" --root "$STATE")
	assert_refused "$POLICIES/small.json"
	echo '{"limits": {"pids": 7}}' >"$POLICIES/small.json"
	start_container
	assert_cgroup pids.max 7
	run runtime --policy "$POLICY" run other
	assert_failure "agentbox-small has already chosen"
}

@test "a typo in a policy or an annotation fails the container, with a suggestion" {
	policy '{netwrok: {}}'
	assert_refused "$POLICY" 'did you mean "network"?'
	policy '{}'
	annotate agentbox.net.alow a.example
	assert_refused 'did you mean "agentbox.net.allow"?'
}

@test "without a policy there is no monitor, and state from before policies still opens" {
	start_container
	assert_json "$(<"$STATE/$ID/state.json")" '.siblings == [] and .hasPolicy == false'
	assert_equal "$(ls "$STATE/$ID")" $'config.json\nstate.json'
	jq 'del(.siblings, .hasPolicy, .outerNetwork, .innerNetwork)' "$STATE/$ID/state.json" >old.json
	cp old.json "$STATE/$ID/state.json"
	run inside 'echo here'
	assert_prints here
	runtime update --pids-limit 9 "$ID"
	runtime delete --force "$ID"
	assert_nothing_left
}

# bats test_tags=vm
@test "limits are ceilings, at create and at update" {
	policy '{limits: {memory: "64m", cpus: 0.5, pids: 50}}'
	create_with_resources '{memory: {limit: 1073741824}, pids: {limit: 20}}'
	assert_cgroup pids.max 20
	assert_limit memory.limit_in_bytes 67108864 memory.max 67108864
	assert_limit cpu.cfs_quota_us 50000 cpu.max "50000 100000"
	runtime update --memory 32m --cpu-quota 10000 "$ID"
	assert_cgroup pids.max 20
	assert_limit memory.limit_in_bytes 33554432 memory.max 33554432
	assert_limit cpu.cfs_quota_us 10000 cpu.max "10000 100000"
	# The container keeps the policy that it was created with.
	policy '{}'
	"${PLAIN_RUNTIME[@]}" update --memory -1 --cpu-quota -1 --pids-limit -1 "$ID"
	assert_cgroup pids.max 50
	assert_limit memory.limit_in_bytes 67108864 memory.max 67108864
	assert_limit cpu.cfs_quota_us 50000 cpu.max "50000 100000"
}

@test "neither a raw cgroup setting nor a writable cgroup mount lifts a ceiling" {
	policy '{limits: {pids: 50}}'
	run_script 'cd /sys/fs/cgroup; cd pids 2>/dev/null || true; echo max >pids.max' \
		'namespace("cgroup") | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["rw"])'
	assert_failure "Read-only file system"
	configure '.linux.resources.unified = {"pids.max": "max"}'
	assert_refused pids.max limits.pids
}

@test "under limits there are nested user namespaces, but no way to mount cgroups in one" {
	local calls=({"SYS_unshare,","SYS_clone,"}{CLONE_NEWUSER=allowed,CLONE_NEWCGROUP=EPERM,0x112020000=EPERM}
		SYS_clone3=ENOSYS "SYS_socket,AF_VSOCK=allowed")
	# getpid, unshare, clone and clone3; and x32's unshare
	[[ $HOSTTYPE != x86_64 ]] || calls+=(i386:20=allowed i386:{310,120}",CLONE_NEWCGROUP=EPERM"
		i386:435=ENOSYS "0x40000110,CLONE_NEWCGROUP=EPERM")
	policy '{limits: {pids: 50}}'
	run_script 'unshare -Urm sh -ec "mount -t tmpfs none /tmp; echo nested
		mount -t cgroup2 none /tmp || mount -t cgroup -o pids none /tmp || echo refused" 2>/dev/null' \
		'grant(["SETFCAP"]) | namespace("cgroup")'
	assert_prints nested refused
	assert_verdicts "${calls[@]}"
}

@test "the seccomp profile applies on top of the engine's, also to exec" {
	install_support probe
	jq -n '{defaultAction: "SCMP_ACT_ALLOW", syscalls: [{names: ["munlockall"], errnoRet: 13,
		action: "SCMP_ACT_ERRNO", args: [{index: 0, value: 1, op: "SCMP_CMP_EQ"}]}]}' >"$WORK/own.json"
	policy '{seccomp: ($work + "/own.json")}'
	run_script 'probe call 0; probe call 1; probe call 2'
	assert_prints ok EACCES ok
	set_script 'probe call 0; probe call 1; probe call 2; exec sleep 1000' 'seccomp([{names: ["munlockall"],
		action: "SCMP_ACT_ERRNO", args: [{index: 0, value: 2, op: "SCMP_CMP_EQ"}]}])'
	start_container
	wait_for file_has "$OUT" $'ok\nEACCES\nEPERM'
	rm "$WORK/own.json"
	run inside 'probe call 0; probe call 1; probe call 2'
	assert_prints ok EACCES EPERM
}

@test "a shipped profile is chosen by its name" {
	run_script 'unshare -U true'
	assert_success
	policy '{seccomp: "agent"}'
	run_script 'unshare -U true'
	assert_failure "not permitted"
	policy '{seccomp: "agnet"}'
	assert_refused agnet.json
}

@test "at the deadline every process of a detached container gets SIGTERM, and the log says why" {
	policy '{timeout: "1h", audit: $audit}'
	annotate agentbox.timeout 2s
	set_script 'sh -c "trap \"echo child; exit\" TERM; while :; do sleep 0.1 || :; done" &
		trap "wait; exit 3" TERM; while :; do sleep 0.1 || :; done'
	start_container
	wait_for has_status stopped
	delete_with_monitor
	assert_contains "$(<"$OUT")" child
	assert_audited '.event == "timeout" and .after_ms == 2000' '.event == "exit" and (.reason | test("time limit"))'
}

@test "the annotation alone sets a deadline, which a container cannot ignore" {
	annotate agentbox.timeout 10ms
	run runtime run "$ID" </dev/null
	assert_exit 137
	assert_nothing_left
}

# bats test_tags=vm
@test "the monitor has a limited cgroup beside the container's, which delete removes" {
	local memory
	policy '{audit: $audit}'
	start_container
	memory=$(monitor_field '.cgroups[] | select(.controllers == "memory" or .mount == "/sys/fs/cgroup").path')
	assert_equal "${memory%/*}" "$(dirname "$(cgroup_directory memory)")"
	assert_contains "$(<"$memory/cgroup.procs")" "$(monitor_field .pid)"
	assert_equal "$(cat "$memory"/memory.{max,limit_in_bytes} 2>/dev/null)" 268435456
	delete_with_monitor
}

@test "the monitor's death ends the container" {
	policy '{timeout: "1h"}'
	start_container
	kill -KILL "$(monitor_field .pid)"
	wait_for has_status stopped
	delete_with_monitor
}

@test "a container whose monitor has died, or cannot open the log, does not start" {
	policy '{timeout: "1h"}'
	set_script 'echo ran'
	create_container
	kill -KILL "$(monitor_field .pid)"
	wait_for has_exited "$(monitor_field .pid)"
	run runtime start "$ID"
	assert_failure
	delete_with_monitor
	policy '{audit: $work}'
	run runtime run "$ID" </dev/null
	assert_failure "audit log"
	refute_contains "$output$(<"$OUT")" ran
	assert_nothing_left
}

@test "a create that fails leaves no monitor" {
	policy '{timeout: "1h", network: {}}'
	configure '.process.args = ["absent"]'
	assert_refused absent
	assert_equal "$(find /sys/fs/cgroup -name 'agentbox-monitor-*')" ""
	run pgrep -f "agentbox-monitor $STATE"
	assert_exit 1
}

@test "the log has start, exec and exit, and audit prints them" {
	policy '{audit: $audit}'
	start_container
	inside $'true # \e[2J"\n'
	run "${PLAIN_RUNTIME[@]}" audit "$ID"
	assert_matches "${lines[0]}" "^[-0-9]{10}T[:0-9]{8}Z $ID start namespace, pid $(container_pid)\$"
	assert_contains "${lines[1]}" "$ID exec sh -ec true # \\x1b[2J\"\\x0a"
	runtime delete --force "$ID"
	assert_json "$(<"$AUDIT")" 'map(.event) == ["start", "exec", "exit"]' --slurp
	run runtime audit another
	assert_prints
}

@test "a container that could write its audit log is refused" {
	policy '{audit: $audit}'
	mkdir "$WORK/log"
	ln -s log "$WORK/link"
	set_script 'ls /log' 'bind($link; "/log")' --arg link "$WORK/link"
	assert_refused "could write the audit log" /log/audit.jsonl
	run_script 'ls /log' '.mounts[-1].options += ["ro"]'
	assert_prints audit.jsonl
	mkdir "$WORK/log/mounted"
	mount -t tmpfs tmpfs "$WORK/log/mounted"
	policy '{audit: ($work + "/log/mounted/audit.jsonl")}'
	configure '.mounts[-1].options = ["rbind", "ro"]'
	assert_refused "could write the audit log"
}

@test "a container that could reach its monitor is refused" {
	policy '{audit: $audit}'
	configure 'grant(["SYS_PTRACE"])'
	assert_refused "an audit log cannot hold against CAP_SYS_PTRACE"
	policy '{timeout: "1h"}'
	configure 'namespace("pid"; "/proc/self/ns/pid")'
	assert_refused "host's PID namespace"
}
