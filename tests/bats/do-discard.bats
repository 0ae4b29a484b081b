#!/usr/bin/env bats
# `agentbox do --discard`, and what the user can then do with the changes.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# bats file_tags=unlike-runc

load 'do'

CHANGES='echo two >>src/file; rm top; mkdir -p new/deep; echo "n" >"new/deep/a b"; chmod +x tool; ln -s src link
	rm -r old; mkdir -p old/sub; echo fresh >old/sub/fresh; rm -r was-directory; echo f >was-directory; mv moved renamed
	touch untouched'

setup() {
	setup_sandbox
	outside 'mkdir -p old/sub was-directory moved; for file in tool untouched old/a old/sub/b was-directory/c moved/d; do
		echo $file >$file; done'
	make_repository
}

# describe DIRECTORY: every file's name, type, mode and content.
describe() {
	(cd "$1" && find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec cat {} \; | sort)
}

@test "the workspace and the repository stay untouched, and --drop forgets the changes" {
	before=$(find . -printf '%p %s %C@\n')
	sandboxed --discard "$CHANGES; git add -A; git commit -qm kept-apart"
	assert_success
	assert_contains "$output" 'agentbox do --diff'
	assert_equal "$(find . -printf '%p %s %C@\n')" "$before"
	sandboxed --discard 'git log -1 --format=%s; cat src/file'
	assert_equal "${lines[*]:0:3}" 'kept-apart one two'
	sandbox --drop
	sandboxed --discard 'git log -1 --format=%s; cat src/file'
	assert_prints first one
	run sandbox --apply
	assert_failure 'no run with --discard'
}

@test "--apply gives what the command would have done, commits included" {
	outside "cp -a . ../expected; cd ../expected; $CHANGES"
	sandboxed --discard "$CHANGES; git add -A; git commit -qm applied"
	run sandbox --apply
	assert_prints
	assert_equal "$(describe .)" "$(describe ../expected)"
	assert_equal "$(outside 'git log -1 --format=%s; git status -s; git fsck')" applied
	run sandbox --diff
	assert_prints
}

@test "--diff is a patch that git can apply" {
	outside "cp -a . ../expected; cp -a . ../patched; cd ../expected; $CHANGES"
	sandboxed --discard "$CHANGES; git branch side"
	sandbox --diff >"$WORK/patch"
	assert_contains "$(<"$WORK/patch")" '# git: refs/heads/side has changed'
	refute_contains "$(<"$WORK/patch")" untouched
	outside 'cd ../patched; git apply' <"$WORK/patch"
	assert_equal "$(describe ../patched)" "$(describe ../expected)"
}

@test "--diff shows a terminal no escape sequence" {
	sandboxed --discard 'printf "\033[2Khidden\n" >>top'
	run as_user script -qec "$AGENTBOX do --diff" /dev/null </dev/null
	assert_contains "$output" '+\x1b[2Khidden'
}

@test "--apply refuses to overwrite a change that was made outside" {
	sandboxed --discard 'echo inside >top; touch added; sleep 0.02'
	outside 'echo outside >top'
	run sandbox --apply
	assert_failure 'top has changed outside too'
	assert_equal "$(<top) $(echo add*)" 'outside add*'
}

@test ".env stays hidden, hooks stay inside, and --apply lists what other tools run" {
	outside 'echo secret >.env'
	sandboxed --discard 'cat .env; echo : >.envrc; mkdir .git/hooks; touch .git/hooks/pre-commit'
	refute_contains "$output" secret
	run sandbox --apply
	assert_contains "$output" '.envrc is new'
	assert_equal "$(<.env)" secret
	test ! -e .git/hooks/pre-commit
}

@test "the changes cannot be taken while their sandbox runs" {
	start_sandbox --discard 'touch added; pause ready'
	reached ready
	run sandbox --drop
	assert_failure 'still running'
}

@test "a workspace with a mount in it is refused, with the reason" {
	mount -t tmpfs tmpfs old
	sandboxed --discard true
	assert_exit 125
	assert_contains "$output" 'no mounts in it'
}

@test "--apply keeps what the user has staged meanwhile, or refuses" {
	sandboxed --discard 'touch tool added; git status >/dev/null'
	outside 'echo mine >>top; git add top'
	sandbox --apply
	assert_equal "$(outside 'git status -s' | xargs)" 'M top ?? added'
	sandboxed --discard 'echo more >added; git add added'
	outside 'echo mine >>tool; git add tool'
	run sandbox --apply
	assert_failure 'index has changed outside too'
}

@test "no commit is lost when either side has packed its refs" {
	outside 'git pack-refs --all'
	sandboxed --discard 'git branch side $(git commit-tree -m packed HEAD^{tree}); git pack-refs --all
		git update-ref refs/heads/main $(git commit-tree -m inside -p HEAD HEAD^{tree})'
	outside 'git commit -q --allow-empty -m outside; git pack-refs --all'
	sandbox --apply
	assert_equal "$(outside 'git log -1 --format=%s; git log --all --format=%s | sort -u' | xargs)" \
		'outside first inside outside packed'
}

@test "a ref that git has locked is kept for the next --apply" {
	sandboxed --discard 'git commit -q --allow-empty -m held'
	outside 'touch .git/refs/heads/main.lock'
	run sandbox --apply
	assert_failure 'again'
	rm .git/refs/heads/main.lock
	sandbox --apply
	assert_equal "$(outside 'git log -1 --format=%s')" held
}
