#!/usr/bin/env bats
# Starting from a saved machine. It needs KVM, and AGENTBOX set to agentbox-vm.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load ../helpers

setup() {
	setup_bundle
	TEMPLATES=$WORK/templates
	mkdir -m 700 "$TEMPLATES"
	mount -t tmpfs -o size=1g,mode=700 tmpfs "$TEMPLATES"
	RUNTIME+=(--templates "$TEMPLATES")
	set_script 'echo ran' '.vm.hwConfig = {vcpus: 1, memory: 134217728}'
}

teardown() {
	[[ -z ${BUILDER:-} ]] || kill -CONT "$BUILDER" 2>/dev/null || true
	teardown_bundle
}

assert_runs() {
	run runtime run "$ID" </dev/null
	assert_prints ran
}

# assert_templates CONDITION
assert_templates() {
	assert_json "$(runtime template list --format json)" "$1"
}

the_template() {
	echo "$TEMPLATES"/*.template
}

# Tells one template from the next, even if its inode number is used again.
identity() {
	stat -c '%i %w' "$(the_template)"
}

@test "the first start saves a machine, and no container changes it or is in it" {
	local before vmm
	assert_templates '. == []'
	echo the-tenants-own-words >"$ROOTFS/secret"
	set_script 'cat /secret >/dev/copy; echo ready; exec sleep 1000'
	start_container
	wait_for file_has "$OUT" ready
	assert_templates 'map([.runtime, .cpus, .memory]) == [["agentbox-vm", 1, 134217728]]'
	assert_equal "$(stat -c %a "$(the_template)")" 400
	before=$(cksum <"$(the_template)")
	run grep -cF -e the-tenants-own-words -e "$ID" "$(the_template)"
	assert_equal "$output" 0

	vmm=$(pgrep -nx agentbox-vmm)
	assert_equal "$(awk '/\.template/ { print $2 }' "/proc/$vmm/maps" | sort -u)" rw-p
	assert_equal "$(find "/proc/$vmm/fd" -lname "$TEMPLATES*")" ""
	inside 'dd if=/dev/zero of=/dev/null bs=32M count=1 2>/dev/null'
	assert_equal "$(cksum <"$(the_template)")" "$before"

	runtime template prune
	assert_templates '. == []'
	inside 'test -s /dev/copy'
}

@test "fifty clones differ in randomness, boot id and addresses, and all have the right time" {
	local i column before after
	install_support fingerprint
	configure '.process.args = ["fingerprint"] | .vm.hwConfig.vcpus = 2'
	for i in {1..50}; do
		before=${EPOCHREALTIME/./}
		runtime run "$ID" </dev/null >"clone$i"
		after=${EPOCHREALTIME/./}
		((before <= $(cut -d' ' -f1 "clone$i") && $(cut -d' ' -f1 "clone$i") <= after))
	done
	assert_templates 'length == 1'
	for column in 2 3 4; do
		assert_equal "$(cut -d' ' -f$column clone* | sort -u | wc -l)" 50
	done
}

@test "a truncated, altered, foreign, expired or stale template is made again" {
	local damage old
	cp "${AGENTBOX%/bin/*}/libexec/agentbox/guest/vmlinux" kernel
	configure '.vm.kernel.path = $path' --arg path "$PWD/kernel"
	assert_runs
	old=$(identity)
	assert_runs
	assert_equal "$(identity)" "$old"
	while read -r damage; do
		bash -ec "$damage" _ "$(the_template)"
		old=$(identity)
		assert_runs
		[[ $(identity) != "$old" ]] || fail "it was kept after: $damage"
	done <<-'EOT'
		truncate -s -4096 "$1"
		dd if=/dev/zero of="$1" bs=4096 seek=1 count=1 conv=notrunc status=none
		chown 4321 "$1"
		cp -a --sparse=always "$1" "$1.copy"; mv "$1.copy" "$1"
		touch -d "2 days ago" "$1"; "$AGENTBOX" --templates "${1%/*}" template list | grep -q expired
		touch kernel
	EOT
	assert_templates 'length == 1'
}

@test "twenty first starts at once all run, from one template" {
	local i pid pids=()
	configure 'del(.linux.cgroupsPath)'
	for i in {1..20}; do
		{ runtime run "$ID-$i" || echo "status $?"; } </dev/null >"out$i" 2>&1 &
		pids+=("$!")
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	assert_equal "$(cat out* | uniq -c | xargs)" "20 ran"
	assert_equal "$(find "$TEMPLATES" -type f | wc -l)" 1
}

@test "a kill or a full disk while saving leaves nothing, and stops no later start" {
	local runner
	is_empty() { [[ $(stat -f -c %b "$TEMPLATES") == "$(stat -f -c %f "$TEMPLATES")" ]]; }
	leave_no_room() {
		mount -o "remount,size=$(($(df --output=used "$TEMPLATES" | tail -n 1) + 4))k" "$TEMPLATES"
	}
	start_saving() {
		background "${RUNTIME[@]}" run "$ID" </dev/null >"$OUT" 2>&1
		runner=$!
		BUILDER=$(wait_for pgrep -P "$runner" -x agentbox-vmm)
		kill -STOP "$BUILDER"
	}

	start_saving
	kill -KILL "$runner"
	wait_for has_exited "$BUILDER"
	wait_for is_empty
	runtime delete --force "$ID"
	assert_nothing_left

	start_saving
	wait_for leave_no_room
	kill -CONT "$BUILDER"
	finish "$runner"
	assert_success
	assert_matches "$(<"$OUT")" 'boots without a template.*ran$'
	wait_for is_empty

	mount -o remount,size=1g "$TEMPLATES"
	assert_runs
	assert_templates 'length == 1'
}

@test "the cache keeps to its limit, and each runtime name has its own templates" {
	mount -o remount,size=400m "$TEMPLATES"
	assert_runs
	RUNTIME[0]=${AGENTBOX%-vm}
	assert_runs
	assert_templates 'map(.runtime) | sort == ["agentbox", "agentbox-vm"]'
	configure '.vm.hwConfig.memory = 150994944'
	assert_runs
	assert_templates 'length == 2 and .[1].memory == 150994944 and (map(.size) | add) <= 104857600'
}

@test "templates can be turned off, and a directory that others can write is not used" {
	run runtime --templates off run "$ID" </dev/null
	assert_prints ran
	chmod 777 "$TEMPLATES"
	run runtime run "$ID" </dev/null
	assert_success
	assert_contains "$output" "other users can change the templates"
	chmod 700 "$TEMPLATES"
	configure '.annotations["agentbox.templates"] = "off"'
	assert_runs
	assert_templates '. == []'
	configure '.annotations["agentbox.templates"] = "/elsewhere"'
	assert_refused agentbox.templates
}
