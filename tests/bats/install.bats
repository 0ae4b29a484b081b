#!/usr/bin/env bats
# What install and uninstall do to the engines' files. engines/install.bats has the engines read them.
# bats file_tags=unlike-runc

load helpers
load throwaway

DAEMON=/etc/docker/daemon.json
DROP_IN=/etc/containers/containers.conf.d/50-agentbox.conf
TOML=/etc/containerd/config.toml
HANDLERS='plugins."io.containerd.grpc.v1.cri".containerd.runtimes'

setup() {
	throwaway /etc
	throwaway_policies
	rm -rf /etc/docker /etc/containerd /etc/containers/containers.conf.d
	mkdir /etc/docker /etc/containerd
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	cd /
	drop_throwaways
}

# Prints the name, inode and content of all that the verbs could touch.
snapshot() {
	find /etc/docker /etc/containers /etc/containerd -printf '%p %i\n' -type f -exec cksum {} \; | sort
}

# assert_untouched VERB ENGINE PART...: the verb fails with each PART, and changes nothing.
assert_untouched() {
	local before
	before=$(snapshot)
	run "$AGENTBOX" "$1" "$2"
	assert_failure "${@:3}"
	assert_equal "$(snapshot)" "$before"
}

# Prints the settings that containerd would use, as JSON.
containerd_sees() {
	containerd --config "$TOML" config dump 2>/dev/null |
		python3 -c 'import json, sys, tomllib; json.dump(tomllib.load(sys.stdin.buffer), sys.stdout)'
}

# assert_handlers CONDITION: about containerd's table of handlers.
assert_handlers() {
	assert_json "$(containerd_sees)" "[.plugins[].containerd.runtimes // empty][0] | $1" \
		--arg program "$AGENTBOX"
}

@test "docker: a new file names agentbox, agentbox-vm and each policy" {
	rmdir /etc/docker
	echo '{}' >"$POLICIES/python.json"
	touch "$POLICIES/notes.txt" "$POLICIES/.#python.json"
	run "$AGENTBOX" install docker
	assert_success
	assert_contains "$output" "systemctl reload docker"
	# shellcheck disable=SC2016 # jq expands it
	assert_json "$(<"$DAEMON")" '. == {runtimes: {agentbox: {path: $program},
		"agentbox-vm": {path: ($program + "-vm")},
		"agentbox-python": {path: "/etc/docker/agentbox-links/agentbox-python"}}}' --arg program "$AGENTBOX"
	assert_equal "$(readlink /etc/docker/agentbox-links/agentbox-python)" "$AGENTBOX"
}

@test "docker: every other setting, the owner and the mode are kept, and there is a backup" {
	local original='{"mtu": 1450, "big": 12345678901234567890, "labels": ["caf\u00e9 \"x\""],
		"runtimes": {"other": {"path": "/x", "runtimeArgs": []}, "agentbox-dev": {"path": "/y/agentbox-dev"}}, "z": null}'
	echo "$original" >"$DAEMON"
	chown 12:34 "$DAEMON"
	chmod 640 "$DAEMON"
	"$AGENTBOX" install docker
	assert_equal "$(jq -c 'del(.runtimes.agentbox, .runtimes."agentbox-vm")' "$DAEMON")" "$(jq -c . <<<"$original")"
	assert_contains "$(<"$DAEMON")" 12345678901234567890
	assert_equal "$(<"$DAEMON.agentbox-backup")" "$original"
	assert_equal "$(stat -c %u:%g:%a "$DAEMON"* | xargs)" "12:34:640 12:34:640"
	"$AGENTBOX" uninstall docker
	assert_equal "$(jq -c . "$DAEMON")" "$(jq -c . <<<"$original")"
	assert_equal "$(<"$DAEMON.agentbox-backup")" "$original"
	assert_contains "$(<"$DAEMON.agentbox-backup.2")" agentbox-vm
}

@test "docker: an empty file, a byte-order mark and CRLF are read" {
	for text in '' '\n' '\xef\xbb\xbf{\r\n"runtimes": null\r\n}\r\n'; do
		printf %b "$text" >"$DAEMON"
		"$AGENTBOX" install docker
		assert_json "$(<"$DAEMON")" '.runtimes | keys == ["agentbox", "agentbox-vm"]'
	done
}

@test "docker: a file that cannot be understood is left untouched" {
	local verb
	for verb in install uninstall; do
		printf '{\n"debug": true,\n}\n' >"$DAEMON"
		assert_untouched "$verb" docker "$DAEMON" "line 3"
	done
	echo '[]' >"$DAEMON"
	assert_untouched install docker "not a JSON object"
	echo '{"runtimes": []}' >"$DAEMON"
	assert_untouched install docker "not an object"
	echo '{"runtimes": {}, "Runtimes": {}}' >"$DAEMON"
	assert_untouched install docker twice
	echo '{}' | iconv -t UTF-16 >"$DAEMON"
	assert_untouched install docker "save it as UTF-8"
	truncate -s 1G "$DAEMON"
	run "$AGENTBOX" install docker
	assert_failure "larger than the limit"
	rm "$DAEMON"
	mkfifo "$DAEMON"
	assert_untouched install docker "not a regular file"
}

@test "docker: an entry with arguments of its own keeps them" {
	echo '{"runtimes": {"agentbox": {"path": "/x/agentbox", "runtimeArgs": ["--policy", "/p"]}}}' >"$DAEMON"
	run "$AGENTBOX" install docker
	assert_success
	assert_contains "$output" "agentbox has settings of its own"
	"$AGENTBOX" uninstall docker
	assert_json "$(<"$DAEMON")" '.runtimes == {agentbox: {path: "/x/agentbox", runtimeArgs: ["--policy", "/p"]}}'
}

@test "docker: the default runtime is not taken away" {
	echo '{"default-runtime": "agentbox"}' >"$DAEMON"
	"$AGENTBOX" install docker
	assert_untouched uninstall docker '"default-runtime" is agentbox'
}

@test "a link to the file stays a link, and --config may be relative" {
	echo '{"debug": true}' >real.json
	ln -s real.json daemon.json
	echo '{}' >"$POLICIES/git.json"
	"$AGENTBOX" install docker --config daemon.json
	[[ -L daemon.json ]]
	assert_equal "$(jq -r '.runtimes."agentbox-git".path' real.json)" "$PWD/agentbox-links/agentbox-git"
}

@test "a full disk leaves the file whole" {
	mount -t tmpfs -o size=4k throwaway /etc/docker
	echo '{"debug": true}' >"$DAEMON"
	assert_untouched install docker "no space left"
}

@test "a second run and a dry run change nothing" {
	local engine verb before
	echo '{}' >"$POLICIES/git.json"
	for engine in docker podman containerd; do
		for verb in install uninstall; do
			before=$(snapshot)
			run "$AGENTBOX" "$verb" "$engine" --dry-run
			assert_success
			assert_matches "$output" "would (become|be removed)"
			assert_equal "$(snapshot)" "$before"
			"$AGENTBOX" "$verb" "$engine"
			before=$(snapshot)
			run "$AGENTBOX" "$verb" "$engine"
			assert_success
			assert_contains "$output" "needs no change"
			assert_equal "$(snapshot)" "$before"
		done
	done
}

@test "a dry run prints what the real one writes" {
	run "$AGENTBOX" install containerd --dry-run
	"$AGENTBOX" install containerd
	assert_prints "$TOML would become:" "$(<"$TOML")"
}

@test "installing again follows the policies as they come and go" {
	local pair
	for pair in "docker:$DAEMON" "podman:$DROP_IN" "containerd:$TOML"; do
		echo '{}' >"$POLICIES/old.json"
		"$AGENTBOX" install "${pair%:*}"
		mv "$POLICIES"/{old,new}.json
		"$AGENTBOX" install "${pair%:*}"
		assert_contains "$(<"${pair#*:}")" agentbox-links/agentbox-new
		refute_contains "$(<"${pair#*:}")" agentbox-old
	done
}

@test "a policy that is invalid, or whose name no engine could take, stops the installation" {
	local name
	echo '{"netwrok": {}}' >"$POLICIES/typo.json"
	assert_untouched install docker typo.json netwrok
	rm "$POLICIES/typo.json"
	for name in 'a"b' Python dash- vm; do
		echo '{}' >"$POLICIES/$name.json"
		assert_untouched install podman "$name.json" "rename it"
		rm "$POLICIES/$name.json"
	done
}

@test "an unknown engine is refused" {
	assert_untouched install crio "docker, podman or containerd"
}

@test "an ordinary user edits their own podman and rootless Docker, and is told when root is needed" {
	local user=(HOME=/etc/user XDG_CONFIG_HOME= XDG_RUNTIME_DIR=/etc/user/run)
	install -d -o 65534 /etc/user /etc/user/run
	as_nobody "${user[@]}" "$AGENTBOX" install podman
	assert_contains "$(<"/etc/user/.config/${DROP_IN#/etc/}")" "agentbox = [\"$AGENTBOX\"]"
	run as_nobody "${user[@]}" "$AGENTBOX" install docker
	assert_failure "needs root" "$DAEMON"
	touch /etc/user/run/docker.pid
	run as_nobody "${user[@]}" "$AGENTBOX" install docker
	assert_contains "$output" "systemctl --user reload docker"
	assert_json "$(</etc/user/.config/docker/daemon.json)" '.runtimes | has("agentbox")'
}

@test "podman: someone else's file of that name is not replaced or removed" {
	mkdir -p "${DROP_IN%/*}"
	echo '[engine]' >"$DROP_IN"
	assert_untouched install podman "did not write it"
	assert_untouched uninstall podman "did not write it"
}

@test "containerd: comments, settings and runc are kept, and uninstall restores every byte" {
	local text
	for text in '# mine\nversion = 2\n[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "kept"\n' \
		'version=2 # two\r\n[plugins."io.containerd.grpc.v1.cri"]\r\nsandbox_image = "kept"\r\n' \
		'[plugins.cri]\nsandbox_image = "kept"\n'; do
		printf %b "$text" | tee original >"$TOML"
		"$AGENTBOX" install containerd
		# shellcheck disable=SC2016 # jq expands it
		assert_handlers 'keys == ["agentbox", "agentbox-vm", "runc"] and .agentbox.options.BinaryName == $program'
		assert_contains "$(containerd_sees)" '"kept"'
		"$AGENTBOX" uninstall containerd
		cmp original "$TOML"
	done
}

@test "containerd: the handlers take the cgroup driver of the default one" {
	containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >"$TOML"
	"$AGENTBOX" install containerd
	assert_handlers 'map(.options.SystemdCgroup) == [true, true, true]'
}

@test "containerd: a handler that was written by hand stays, and so does runc for it" {
	printf 'version = 2' >"$TOML"
	"$AGENTBOX" install containerd
	printf '[%s.other]\nruntime_type = "io.containerd.other.v1"\n' "$HANDLERS" >>"$TOML"
	"$AGENTBOX" uninstall containerd
	assert_handlers 'keys == ["other", "runc"]'
	printf '[%s.agentbox]\nruntime_type = "mine"\n' "$HANDLERS" >>"$TOML"
	run "$AGENTBOX" install containerd
	assert_contains "$output" "agentbox has settings of its own"
	assert_handlers '.agentbox.runtime_type == "mine" and has("agentbox-vm")'
}

@test "containerd: a file that it cannot parse or would not obey is left untouched" {
	printf 'version = 2\n[unclosed\n' >"$TOML"
	assert_untouched install containerd "$TOML" "config dump"
	echo 'disabled_plugins = ["cri"]' >"$TOML"
	assert_untouched install containerd "CRI plugin is disabled"
	printf 'version = 2\n# BEGIN agentbox\n' >"$TOML"
	assert_untouched uninstall containerd "only one of the lines"
}

@test "containerd: an import of CRI settings is refused where it would hide the handlers" {
	printf 'version = 2\nimports = ["cri.toml"]\n' >"$TOML"
	printf 'version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "x"\n' >/etc/containerd/cri.toml
	if containerd --version | grep -qE ' v?1\.'; then
		assert_untouched install containerd imports
	else
		"$AGENTBOX" install containerd
		assert_handlers 'has("agentbox")'
	fi
}

@test "containerd: uninstall takes away neither the default handler nor a setting's table" {
	printf 'version = 2\n[%s]\ndefault_runtime_name = "agentbox"\n' "${HANDLERS%.*}" >"$TOML"
	"$AGENTBOX" install containerd
	assert_untouched uninstall containerd "default_runtime_name is agentbox"
	echo 'version = 2' >"$TOML"
	"$AGENTBOX" install containerd
	echo 'oom_score = 5' >>"$TOML"
	assert_untouched uninstall containerd "would also change" oom_score
}
