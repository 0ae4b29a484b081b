#!/usr/bin/env bats
# The installed Bash completion.
# bats file_tags=unlike-runc

load helpers

# offers WORD...: prints what Bash would offer for the last word.
offers() {
	# shellcheck disable=SC2016 # the inner shell expands them
	bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _agentbox; echo "${COMPREPLY[*]}"' \
		"${AGENTBOX%/bin/*}/share/bash-completion/completions/agentbox" "$AGENTBOX" "$@"
}

@test "verbs are offered, also after global flags and their values" {
	assert_equal "$(offers res)" resume
	assert_equal "$(offers --debug --log run --root = list unin)" uninstall
}

@test "the flags are the verb's own" {
	assert_equal "$(offers --log-f)" --log-format
	assert_equal "$(offers list --)" "--format --quiet --help"
	assert_equal "$(offers install -n --c)" --config
}

@test "engines, directories and commands are offered where they belong" {
	assert_equal "$(offers install '')" "docker podman containerd"
	assert_equal "$(offers install docker '')" ""
	assert_equal "$(offers install --config '')" ""
	assert_equal "$(offers run -b '')" rootfs
	assert_contains " $(offers 'do' --timeout 1m -- chmo) " " chmod "
}

@test "the ids are those under --root" {
	start_container
	assert_equal "$(offers --root "$STATE" kill --all '')" "$ID"
	assert_equal "$(offers --root "$STATE" kill "$ID" '')" ""
}
