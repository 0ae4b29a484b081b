#!/usr/bin/env bats
# `agentbox do --vm`, for an ordinary user who may use KVM, and for root.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load ../do

setup() {
	AGENTBOX=${AGENTBOX%-vm}
	setup_sandbox
	# The user gets nodes of their own, so that the machine's keep their modes.
	mount --mkdir -t tmpfs tmpfs "$WORK/dev"
	cp -a /dev/kvm /dev/net/tun "$WORK/dev"
	chown "$TESTER" "$WORK"/dev/*
	AS_USER=(unshare --mount sh -ec 'mount --bind "$0/kvm" /dev/kvm; mount --bind "$0/tun" /dev/net/tun; exec "$@"'
		"$WORK/dev" "${AS_USER[@]}")
}

@test "do: the command has another kernel, the same protections, and git" {
	make_repository
	outside 'echo secret >.env; touch ~/private'
	sandboxed --vm 'cat /proc/sys/kernel/random/boot_id; id -u; cat .env; test ! -e ~/private
		touch new; git add new; git commit -qm guest; mkdir .git/hooks; touch .git/hooks/pre-commit; exit 7'
	assert_exit 7
	assert_equal "${lines[*]:1}" "$TESTER"
	[[ ${lines[0]} != "$(</proc/sys/kernel/random/boot_id)" ]]
	assert_equal "$(outside 'git log -1 --format=%s; git status -s; stat -c %u new' | xargs)" "guest ?? .env $TESTER"
	test ! -e .git/hooks/pre-commit
	nothing_is_left
}

@test "do: root's microVM has a terminal" {
	chown -R 0:0 "$HOME"
	mkfifo "$WORK/keys"
	run script -qec "$AGENTBOX do --vm -- sh -c 'tty >/dev/tty'" /dev/null <>"$WORK/keys"
	assert_prints $'/dev/pts/0\r'
}

@test "do: a microVM's port can be published, and what it was denied is named" {
	outside 'echo hello >index.html'
	start_sandbox --vm --publish 18080 'busybox httpd -p 18080; getent hosts a.example || pause ready'
	reached ready
	run busybox wget -qO- http://127.0.0.1:18080/
	assert_prints hello
	resume
	finish "$SANDBOX"
	assert_contains "$(<"$OUT")" '--allow a.example'
}

@test "a microVM is ended when a hidden file is replaced" {
	outside 'echo secret >.env'
	start_sandbox --vm 'touch other; pause ready; cat .env'
	reached ready
	outside 'echo secret >draft; mv draft .env'
	finish "$SANDBOX"
	assert_exit 125
	assert_contains "$(<"$OUT")" "ended the sandbox, to keep files hidden: $PROJECT/.env was replaced"
	nothing_is_left
}
