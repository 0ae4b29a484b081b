#!/usr/bin/env bats
# Files that `agentbox do` has to hide, and that arrive between runs or during one.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# bats file_tags=unlike-runc

load 'do'

# For a script: `covered FILE...` waits until each is there and empty.
COVERED='covered() { for file; do until [ -e $file ] && [ ! -s $file ]; do sleep 0.02; done; done; }'

# save FILE: as an editor does.
save() {
	outside "echo secret >$1~; mv $1~ $1"
}

# shown_as STATE FILE
shown_as() {
	assert_contains "$(<"$OUT")" "$2 was replaced or created during the run, and was $1"
}

@test "a new .env is hidden from the first run on, however deep in a large workspace" {
	outside 'mkdir -p $(seq -f wide/%g 1500) z/y/x'
	sandboxed true
	sandboxed true
	outside 'mkdir wide/999/new; for place in z/y/x wide/999/new wide/700; do echo secret >$place/.env; done'
	sandboxed 'cat z/y/x/.env wide/999/new/.env wide/700/.env'
	assert_prints
}

@test "--hide finds a new file among packages" {
	outside 'mkdir -p node_modules/a/b'
	sandboxed --hide '*.pem' true
	outside 'echo secret >node_modules/a/b/key.pem'
	sandboxed --hide '*.pem' 'cat node_modules/a/b/key.pem'
	assert_prints
}

replace_twice() {
	outside 'mkdir -p a/b ~/data; for file in .env a/b/.env ~/data/key; do echo secret >$file; done'
	start_sandbox "$@" --read ~/data --hide ~/data/key "$COVERED"'
		for round in first second; do pause $round; covered .env a/b/.env ~/data/key; done; echo hidden'
	reached first
	save .env
	save a/b/.env
	save ~/data/key
	resume
	reached second
	outside 'rm .env; echo secret >.env'
	resume
	reached hidden
	finish "$SANDBOX"
	assert_success
	shown_as 'briefly visible' "$PROJECT/.env"
	shown_as 'briefly visible' "$PROJECT/a/b/.env"
	shown_as 'briefly visible' "$HOME/data/key"
	assert_equal "$(cat .env a/b/.env | xargs)" 'secret secret'
	nothing_is_left
}

@test "a hidden file that is replaced during a run is covered again, and named on exit" {
	replace_twice
}

@test "it is covered again behind a gateway" {
	replace_twice --allow example.com
}

@test "it is covered again for root" {
	as_root
	replace_twice
}

@test "a .env that is created during a run is covered, and is no change to commit" {
	make_repository
	start_sandbox "$COVERED"'; pause ready; covered .env
		until [ -z "$(git status --porcelain)" ]; do sleep 0.02; done; echo hidden'
	reached ready
	outside 'echo secret >../draft; mv ../draft .env'
	resume
	reached hidden
	finish "$SANDBOX"
	assert_success
	shown_as 'briefly visible' "$PROJECT/.env"
}

@test "the command's own new .env is covered too, unless --write names it" {
	sandboxed --write .env 'echo mine >.env; touch .env.other
		until [ ! -w .env.other ]; do sleep 0.02; done; echo more >>.env; cat .env'
	assert_success
	assert_equal "${lines[*]:0:2}" 'mine more'
	assert_matches "${lines[*]:2}" "^agentbox: warning: $PROJECT/.env.other was .* name it with --write$"
}

@test "--write exempts no other file that the command links that name to" {
	start_sandbox --write .env 'ln -s .env.local .env; pause linked
		until [ ! -w .env.local ]; do sleep 0.02; done; wc -c <.env.local'
	reached linked
	outside 'echo KEY=value >.env.local'
	resume
	finish "$SANDBOX"
	assert_success
	assert_contains "$(<"$OUT")" $'linked\n0\n'
}

@test "it is covered on the overlay of --discard, while agentbox is stopped" {
	as_user mkdir ~/out
	start_sandbox --discard --write ~/out 'echo ready
		until grep -q "/[.]env " /proc/self/mountinfo; do sleep 0.02; done; cat .env; touch ~/out/done'
	reached ready
	wait_for keeper
	kill -STOP "$SANDBOX"
	save .env
	wait_for test -e ~/out/done
	kill -CONT "$SANDBOX"
	finish "$SANDBOX"
	refute_contains "$(<"$OUT")" secret
	shown_as 'briefly visible' "$PROJECT/.env"
}

@test "one in a directory that is not watched is named on exit, and one that --read names is left" {
	outside 'mkdir deep; touch .env'
	start_sandbox --read .env "$COVERED"'; pause ready; covered .env.local; cat .env'
	reached ready
	save deep/.env
	save .env
	save .env.local
	resume
	finish "$SANDBOX"
	assert_contains "$(<"$OUT")" secret
	refute_contains "$(<"$OUT")" "$PROJECT/.env was"
	shown_as 'not hidden' "$PROJECT/deep/.env"
}

@test "a sandbox that can get no new cover is ended" {
	outside 'echo secret >.env'
	start_sandbox --nested 'pause ready; cat .env'
	reached ready
	save .env
	finish "$SANDBOX"
	assert_exit 125
	assert_contains "$(<"$OUT")" "ended the sandbox, to keep files hidden: $PROJECT/.env was replaced"
	nothing_is_left
}
