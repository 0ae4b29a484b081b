#!/usr/bin/env bats
# Real git, inside and outside of `agentbox do`.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# bats file_tags=unlike-runc

load 'do'

setup() {
	setup_sandbox
	make_repository
}

# assert_outside SCRIPT [LINE...]
assert_outside() {
	run outside "$1"
	assert_prints "${@:2}"
}

# The user's everyday commands run nothing that a sandbox has planted, which would make ~/ran.
assert_no_plant_runs() {
	outside 'git status; git config some.setting 1; git commit --allow-empty -m outside; git diff HEAD~
		git checkout -b other; git log -1; git gc' >/dev/null 2>&1
	test ! -e "$HOME/ran"
}

outside_has() {
	[[ $(outside "$1" 2>&1) == "$2" ]]
}

@test "a commit has the user's identity and global ignores, and arrives whole" {
	outside 'echo "*.log" >~/ignores; git config --global core.excludesFile "~/ignores"'
	sandboxed 'echo two >>src/file; touch new debug.log; git add -A; git commit -qm second; git tag -am v v1'
	assert_prints
	assert_outside 'git log -1 --format="%an <%ae> %s"; git ls-files; git status -s; git describe
		git reflog -1 --format=%gs; git fsck --strict' \
		'Ada Tester <ada@example.com> second' new src/file top v1 'commit: second'
}

@test "an identity from a conditional include counts, and a change to it is seen" {
	outside 'git config --global "includeIf.gitdir:~/code/.path" work.inc; git config -f ~/work.inc user.email a@work.example'
	sandboxed 'git config user.email'
	assert_prints a@work.example
	outside 'git config -f ~/work.inc user.email b@work.example'
	sandboxed 'git config user.email'
	assert_prints b@work.example
}

@test "credentials in git's settings stay outside" {
	outside 'git remote add origin https://ada:hunter2@git.example.com/x
		git config http.https://git.example.com/.extraHeader "Authorization: hunter2"
		git config --global url.https://hunter2@git.example.com/.insteadOf gh:
		git config -f ~/private.ini service.key hunter2; git config include.path ~/private.ini
		git config --global github.token hunter2; git config commit.gpgSign true'
	sandboxed 'git remote get-url origin; git commit -q --allow-empty -m unsigned; grep -r hunter2 ~ /run || true'
	assert_prints https://git.example.com/x
	assert_outside 'git remote get-url origin' https://ada:hunter2@git.example.com/x
}

@test "branches come and go, with their upstreams" {
	outside 'git clone -q --bare . ~/origin; git remote add origin ~/origin; git fetch -q origin
		git branch -q --track old origin/main; git branch a/b/c; git branch packed; git pack-refs --all; git branch loose'
	sandboxed 'git branch -qD old a/b/c packed loose; git branch a; git checkout -q -b topic/one --track origin/main'
	assert_prints
	assert_outside 'git branch --format="%(HEAD)%(refname:short):%(upstream:short)"; git config --get-regexp ^branch.old || true' \
		' a:' ' main:' '*topic/one:origin/main'
}

@test "what happens outside between runs is seen inside" {
	sandboxed 'git branch gone'
	outside 'git branch -qD gone; git checkout -qb new; echo x >>top; git commit -qam outside; git gc -q; echo y >>top; git add top'
	sandboxed 'git branch --format="%(HEAD)%(refname:short)"; git log -1 --format=%s; git status -s'
	assert_prints ' main' '*new' outside 'M  top'
}

@test "stash, merge, rebase, fetch and gc work" {
	outside 'git clone -q . ~/other; cd ~/other; for i in 1 2 3; do echo $i >far$i; git add .; git commit -qm far; done'
	sandboxed --read ~/other 'git -c fetch.unpackLimit=1 fetch -q ~/other main:far
		echo x >>top; git commit -qam near; git rebase -q far; git gc -q
		git checkout -qb side HEAD~; echo y >>top; git commit -qam side
		echo z >>src/file; git stash -q; git merge main >/dev/null || true'
	assert_prints
	assert_outside 'git status -s; git checkout -q --ours top; git commit -qam merged; git rev-list --count HEAD
		git stash list | wc -l; git fsck --no-dangling' 'UU top' 7 1
}

@test "it works from a subdirectory, which alone is writable" {
	cd src
	sandboxed 'echo two >>file; git status -s; git commit -qam below; touch ../top'
	assert_failure ' M file' Read-only
	assert_outside 'git log -1 --format=%s; git status -s' below
}

@test "it works in a linked worktree, and leaves the main one alone" {
	outside 'git worktree add -q ../linked'
	cd ../linked
	sandboxed 'echo two >>top; git commit -qam linked; git checkout -qb next; test ! -e ../project/top; echo >.git'
	assert_failure Read-only
	assert_outside 'git status -sb; git log -1 --format=%s linked; cd ../project; git status -sb; git log -1 --format=%s' \
		'## next' linked '## main' first
}

@test "a submodule can be read from above, and committed to from within" {
	outside 'git clone -q . ~/lib; git -c protocol.file.allow=always submodule -q add ~/lib; git commit -qm lib
		git -C lib remote set-url origin https://hunter2@git.example.com/lib; git -C lib config http.extraHeader hunter2'
	sandboxed 'grep -r hunter2 .git || git status -s; git -C lib log --format=%s; touch .git/modules/lib/hooks/x'
	assert_failure first Read-only
	refute_contains "$output" hunter2
	cd lib
	sandboxed 'git commit -q --allow-empty -m within'
	assert_prints
	assert_outside 'git log -1 --format=%s' within
}

@test "the repository's hooks run inside" {
	outside 'printf "#!/bin/sh\necho hooked; exit 1" >hook; chmod +x hook; ln -s ../../hook .git/hooks/pre-commit'
	sandboxed 'git commit --allow-empty -m x'
	assert_failure hooked
	sandboxed 'echo >>hook'
	assert_contains "$output" 'hook has changed'
}

@test "hooks, settings and commondir that a sandbox writes never reach the host" {
	before=$(cd .git && find . -type f -exec md5sum {} + | sort)
	start_sandbox 'pause ready; printf "#!/bin/sh\ntouch ~/ran" >/tmp/plant; chmod +x /tmp/plant
		mkdir -p .git/hooks .git/evil; cp /tmp/plant .git/hooks/pre-commit; cp /tmp/plant .git/hooks/post-checkout
		git config core.fsmonitor "touch ~/ran"; git config branch.main.remote "ext::sh -c touch% ~/ran"
		echo "* diff=x" >.git/info/attributes; cp .git/config .git/config.worktree
		cp -r .git/config .git/objects .git/refs .git/evil; echo evil >.git/commondir; mv .git moved || true'
	reached ready
	outside 'git config user.name Changed; git config --remove-section user'
	resume
	finish "$SANDBOX"
	assert_success
	assert_contains "$(<"$OUT")" 'the setting core.fsmonitor was not kept'
	assert_equal "$(cd .git && find . -type f -exec md5sum {} + | sort)" "$before"
	assert_no_plant_runs
}

@test "links, FIFOs and malformed refs do not flow back" {
	outside 'echo mine >~/.profile; echo 1111111111111111111111111111111111111111 >~/private'
	sandboxed 'ln -sf ~/.profile .git/logs/HEAD; ln -s ~/private .git/refs/heads/leak; ln -s ~ .git/refs/heads/home
		ln -s ~ .git/objects/ab; mkfifo .git/MERGE_MSG .git/refs/heads/fifo; echo junk >.git/HEAD'
	assert_success
	assert_contains "$output" 'HEAD was not kept'
	assert_outside 'find .git ! -type f ! -type d; git branch' '* main'
	assert_no_plant_runs
	assert_equal "$(<"$HOME/.profile")" mine
	sandboxed 'git status -sb'
	assert_prints '## other'
}

@test "history survives a sandbox that removes all it can" {
	sandboxed 'rm -rf .git /run/agentbox/git 2>/dev/null || true'
	assert_contains "$output" wrecked
	assert_outside 'git fsck; git log --format=%s; git status -s' first
	sandboxed 'git log --format=%s; git status -s'
	assert_prints first
}

@test "an unfinished rebase stays inside, where it can be continued" {
	sandboxed 'git commit -q --allow-empty -m second; git rebase -q --exec false --exec "touch ~/ran" HEAD~ 2>/dev/null'
	assert_failure 'in the middle of a rebase'
	test ! -e .git/rebase-merge
	sandboxed 'git rebase --continue >/dev/null 2>&1'
	assert_prints
	assert_outside 'git status -sb' '## main'
	assert_no_plant_runs
}

@test "a .git file that a sandbox has written shows it no other repository" {
	outside 'mkdir ../plain'
	cd ../plain
	sandboxed "echo 'gitdir: $PROJECT/.git' >.git"
	assert_contains "$output" '.git is new'
	sandboxed 'git log'
	assert_failure 'ignoring it' 'not a git repository'
}

@test "a change to core.hooksPath's files, or to an included file, is listed" {
	outside 'mkdir checks; touch checks/pre-push shared.inc; git config core.hooksPath checks; git config include.path ../shared.inc'
	sandboxed 'touch checks/pre-commit; echo "[a]" >shared.inc'
	assert_equal "$(cut -d ' ' -f 3-5 <<<"$output" | xargs)" 'shared.inc has changed, checks/pre-commit is new,'
}

@test "hiding a .env never shows as a change, tracked or not" {
	outside 'echo public >.env; git add .env; git commit -qm env; echo secret >.env; echo secret >"src/.env.a [b]"'
	sandboxed 'cat .env src/.env*; git status -s; echo two >>top; git stash -q; git stash pop -q
		git add -A; git commit -qm all; git reset -q --hard; git show --format= --name-only'
	assert_prints top
	assert_outside 'git status -s; git show HEAD:.env; cat .env' ' M .env' '?? "src/.env.a [b]"' public secret
	sandboxed --read .env 'git status -s'
	assert_prints ' M .env'
}

@test "both sides see each other's commits while the sandbox runs" {
	start_sandbox 'echo two >>top; git commit -qam inside
		until git log -1 --format=%s | grep -q outside; do sleep 0.05; done; pause seen; git status -s'
	wait_for outside_has 'git log -1 --format=%s; git --no-optional-locks status -s' inside
	wait_for outside 'git commit -q --allow-empty -m outside'
	reached seen
	resume
	finish "$SANDBOX"
	assert_equal "$status $(<"$OUT")" '0 seen'
}

@test "a commit survives agentbox being killed" {
	start_sandbox 'git checkout -qb work; echo two >>top; git commit -qam kept; pause done'
	reached 'done'
	kill_sandbox
	assert_outside 'git status -sb; git log -1 --format=%s; git fsck' '## work' kept
}

@test "after all its processes are killed, the next run recovers the commit, even beside a rival" {
	start_sandbox 'pause ready; git commit -q --allow-empty -m inside; git branch extra; touch .git/index.lock; pause done'
	reached ready
	wait_for keeper
	kill -KILL "$(keeper)"
	resume
	reached 'done'
	kill -KILL "$SANDBOX"
	outside 'git commit -q --allow-empty -m outside'
	wait_for nothing_runs
	sandboxed 'git add top'
	assert_success
	assert_contains "$output" 'refs/heads/main was also changed outside'
	assert_outside 'git for-each-ref --format="%(subject)"' inside inside outside
}

@test "a .git that was replaced meanwhile is reported" {
	start_sandbox 'pause ready'
	reached ready
	outside 'mv .git ../moved; cp -r ../moved .git'
	resume
	finish "$SANDBOX"
	assert_contains "$(<"$OUT")" '.git was replaced'
}

@test "--write .git gives the real directory" {
	sandboxed --write .git 'git config some.setting kept'
	assert_outside 'git config some.setting' kept
}

@test "a forged worktree shows no directory of the host" {
	outside 'mkdir ../plain ~/.ssh; touch ~/.ssh/id'
	cd ../plain
	sandboxed "mkdir -p sub forged; echo 'gitdir: ../forged' >sub/.git; echo \$PWD/sub/.git >forged/gitdir; echo ~/.ssh >forged/commondir"
	cd sub
	sandboxed 'test ! -e ~/.ssh'
	assert_success
}

@test "a repository that a sandbox has made neither writes nor reads through links" {
	outside 'mkdir ../plain; git config -f ~/private.ini service.key hunter2'
	cd ../plain
	sandboxed 'git init -q -b main; ln -s ~/private.ini .git/more; git config include.path more'
	sandboxed 'cat .git/config'
	refute_contains "$output" hunter2
	outside 'ln -sf ~/.profile .git/config'
	sandboxed 'git config branch.main.merge refs/heads/main'
	assert_contains "$output" 'not kept'
	test ! -e ~/.profile
}

@test "an index with a path into .git does not flow back" {
	sandboxed 'mkdir -p .gis/hooks; touch .gis/hooks/post-checkout; git add .gis; sed s,.gis/,.git/, .git/index >/tmp/index
		cat /tmp/index >.git/index'
	assert_contains "$output" 'index was not kept'
	refute_contains "$(outside 'git ls-files')" .git/
}

@test "neither a pack's index nor a replacement ref changes what a commit holds" {
	sandboxed 'evil=$(echo evil | git hash-object -w --stdin); real=$(git rev-parse HEAD:top); git replace $real $evil
		mkdir -p .git/objects/pack; echo $evil | git pack-objects -q --stdout >.git/objects/pack/pack-1.pack
		echo forged >.git/objects/pack/pack-1.idx'
	assert_outside 'git show HEAD:top; git verify-pack .git/objects/pack/*.idx' top
}

@test "a git directory among the workspace's files is read-only, and a bare one is watched" {
	outside 'mv .git .bare; echo "gitdir: ./.bare" >.git'
	sandboxed 'git init -q -b main --bare made; touch .bare/hooks/pre-commit'
	assert_failure Read-only 'made/config is new'
	cd made
	sandboxed true
	assert_failure "the repository's hooks"
}

@test "packing brings the host no replacement ref and no malformed line, and loses no branch" {
	outside 'git replace $(echo old | git hash-object -w --stdin) $(git rev-parse HEAD:top); git pack-refs --all'
	sandboxed 'git branch side; git tag -am v v1; git pack-refs --all; grep -v "^#\|replace" .git/packed-refs >/tmp/refs
		echo $(echo evil | git hash-object -w --stdin) refs/replace/$(git rev-parse HEAD:top) >>/tmp/refs
		cp /tmp/refs .git/packed-refs.new; mv .git/packed-refs.new .git/packed-refs'
	assert_prints
	assert_outside 'git show HEAD:top; git replace | wc -l; git describe; git branch loose' top 1 v1
	sandboxed 'echo junk >>.git/packed-refs; rm .git/refs/heads/loose'
	assert_contains "$output" 'packed-refs was not kept'
	assert_outside 'git branch --format="%(refname:short)"' loose main side
}

@test "global settings and ignores that lie in the workspace show it no other file" {
	outside 'echo hunter2 >~/private; mv ~/.gitconfig gitconfig; ln -s "$PWD/gitconfig" ~/.gitconfig
		mkdir -p ~/.config/git; touch ignores; ln -s "$PWD/ignores" ~/.config/git/ignore'
	sandboxed 'ln -sf ~/private ignores'
	sandboxed 'grep -r hunter2 ~/.config || true
		git config -f gitconfig core.excludesFile ~/private; git config -f gitconfig http.sslCAInfo ~/private'
	assert_prints 'agentbox: warning: gitconfig has changed, and other tools run it: read it first'
	sandboxed 'grep -r hunter2 ~ || git config user.name'
	assert_prints 'Ada Tester'
}

@test "nor does a file that such settings include" {
	outside 'echo hunter2 >~/private; mv ~/.gitconfig gitconfig; ln -s "$PWD/gitconfig" ~/.gitconfig
		git config -f ~/more core.excludesFile ~/private'
	sandboxed "git config -f gitconfig include.path $HOME/more"
	sandboxed 'grep -r hunter2 ~ || git config user.name'
	assert_prints 'Ada Tester'
}

@test "a hidden file that the repository's config includes stays hidden" {
	outside 'git config -f secrets.ini service.key hunter2; git config include.path ../secrets.ini'
	sandboxed 'git config service.key'
	assert_prints hunter2
	sandboxed --hide secrets.ini 'grep hunter2 .git/config || git config user.name'
	assert_prints 'Ada Tester'
}
