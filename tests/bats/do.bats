#!/usr/bin/env bats
# What a command sees in `agentbox do`, and how it starts and ends.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# bats file_tags=unlike-runc

load 'do'

@test "the workspace is writable at its own path, as the user, and the system is not" {
	sandboxed 'pwd; id -u; echo made >file
		for place in / /usr /etc /opt /sys; do
			awk -v place=$place "\$5 == place { print substr(\$6, 1, 2) }" /proc/self/mountinfo
		done | uniq'
	assert_prints "$PROJECT" "$TESTER" ro
	assert_equal "$(stat -c %u:%g file) $(ls -A)" "$TESTER:$TESTER file"
	nothing_is_left
}

@test "the real home, /tmp and /run are out of reach" {
	outside 'mkdir ~/.ssh ~/code/other; echo key >~/.ssh/id; touch ../../../beside "$XDG_RUNTIME_DIR/socket"'
	touch "/run/docker-$$.sock"
	sandboxed --env WORK="$WORK" 'ls -A ~ ~/code "$WORK" | xargs; test ! -e /run/docker-*'
	assert_prints "$WORK: home $HOME: .config code $HOME/code: project"
}

@test "it has shared memory of its own" {
	sandboxed 'stat -c %a /dev/shm; stat -f -c %T /dev/shm; touch /dev/shm/made; ls /dev/shm'
	assert_prints 1777 tmpfs made
	test ! -e /dev/shm/made
}

@test "the environment is a short list, to which --env adds" {
	AS_USER+=(API_TOKEN=secret SSH_AUTH_SOCK=/run/agent LANG=C.UTF-8 WANTED='a b')
	run sandbox --env WANTED --env UNSET -e GIVEN=x=y -- env
	assert_success
	assert_equal "$(sort <<<"$output" | xargs -d '\n')" \
		"GIVEN=x=y HOME=$HOME LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/bin PWD=$PROJECT TERM=dumb WANTED=a b"
	sandboxed 'cat /proc/1/environ'
	assert_failure 'Permission denied'
}

@test "it has no network, capabilities or namespaces, and sees only its own processes" {
	sandboxed 'ls /sys/class/net; grep -E "^(CapBnd|NoNewPrivs|Seccomp):" /proc/self/status; echo /proc/[0-9]*'
	assert_prints lo $'CapBnd:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2' '/proc/1 /proc/2'
	sandboxed 'unshare --user true'
	assert_failure 'not permitted'
}

@test "with no network, the hosts that it looked up are named on exit with their flag" {
	sandboxed 'for host in a.example B.example a.example; do getent hosts $host || echo unknown; done'
	assert_prints unknown unknown unknown 'agentbox: warning: denied '{'a.example: to allow it, add --allow a','b.example: to allow it, add --allow b'}.example
}

@test "--nested lets bubblewrap make a sandbox inside, and is refused for root" {
	sandboxed --nested 'bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev echo nested'
	assert_prints nested
	as_root
	sandboxed --nested true
	assert_failure '--nested needs an ordinary user'
}

@test "the exit status is the command's, or says what went wrong" {
	sandboxed 'exit 7'
	assert_exit 7
	sandboxed 'kill -TERM $$'
	assert_exit 143
	run -127 sandbox -- no-such-program
	assert_contains "$output" 'no-such-program: not found'
	run -126 sandbox -- /etc/passwd
	run -125 sandbox --no-such-flag -- true
	run -125 sandbox
	assert_contains "$output" 'no command'
}

@test "arguments and variables arrive byte for byte" {
	run sandbox --env $'ODD=\xfe\n"' -- sh -c 'printf "%s|" "$@" "$ODD" | od -An -tx1' - '' $'\xff' --vm
	assert_prints ' 7c ff 7c 2d 2d 76 6d 7c fe 0a 22 7c'
}

@test "a workspace may have any name" {
	as_user mkdir $'../a, "b":\n\xff'
	cd $'../a, "b":\n\xff'
	outside 'echo secret >.env; echo plain >file'
	sandboxed 'cat .env file'
	assert_prints plain
}

@test "bad values are refused by name, before anything runs" {
	local bad
	for bad in '--read /no/such' '--write /no/such' '--env =x' '--allow a..b' '--secret NAME' \
		'--secret UNSET=example.com' '--publish 0' '--host-port 70000' '--timeout soon' \
		'--memory 0' '--cpus many' '--pids -1' '--rootfs /no/such'; do
		sandboxed "${bad% *}" "${bad#* }" 'touch ran'
		assert_exit 125
		assert_contains "$output" "${bad% *}"
	done
	test ! -e ran
}

@test "pipes, files and a server on standard input and output work" {
	head -c 3000000 /dev/urandom >"$WORK/data"
	sandbox -- cat <"$WORK/data" | sandbox -- cat >"$WORK/copy"
	cmp "$WORK/data" "$WORK/copy"
	coproc SERVER { sandbox -- sh -c 'while read -r request; do echo "re: $request"; done'; }
	for request in one two; do
		echo "$request" >&"${SERVER[1]}"
		read -r -t 30 reply <&"${SERVER[0]}"
		assert_equal "$reply" "re: $request"
	done
}

@test "a signal reaches the command's handler, and orphans are reaped" {
	start_sandbox 'trap "exit 9" TERM; (true &); while ps -e | grep -q true; do :; done; echo ready
		while :; do sleep 0.05; done'
	reached ready
	kill -TERM "$SANDBOX"
	finish "$SANDBOX"
	assert_exit 9
}

@test "everything dies with the command, with agentbox, and with its caller" {
	sandboxed 'setsid sleep 1000 &'
	assert_success
	nothing_is_left
	start_sandbox 'setsid sleep 1000 & pause ready'
	reached ready
	kill_sandbox
	background "${AS_USER[@]}" sh -c '"$0" do -- sh -c "echo started; sleep 1000"; :' "$AGENTBOX" >"$OUT"
	reached started
	kill -KILL "$!"
	wait_for nothing_is_left
}

@test "a start in the home, above it or in /tmp is refused, unless --write names it" {
	for place in "$HOME" "$WORK" /tmp /; do
		cd "$place"
		sandboxed true
		assert_exit 125
		assert_contains "$output" '--write .'
	done
	cd "$HOME"
	sandboxed --write . 'touch made; ls -A .local/state/agentbox'
	assert_prints
	test -e "$HOME/made"
}

@test "the private home persists for each project" {
	sandboxed 'echo kept >~/.agent-state'
	sandboxed 'cat ~/.agent-state'
	assert_prints kept
	test ! -e "$HOME/.agent-state"
	outside 'mkdir ../other'
	cd ../other
	sandboxed 'test ! -e ~/.agent-state'
	assert_success
}

@test "a sandbox cannot move the way to the workspace, or redirect a later mount" {
	outside 'mkdir -p ~/data/set'
	sandboxed 'ln -s "$PWD" ~/data; mv ~/code ~/moved'
	assert_failure busy
	sandboxed --read ~/data/set true
	assert_exit 125
	assert_contains "$output" 'the private home'
	assert_equal "$(ls -A)" ''
}

@test "--read and --write show files and directories, also behind links" {
	outside 'mkdir ~/data ~/cache; echo fact >~/data/file; echo note >~/note; ln -s data ~/link'
	sandboxed --read ~/link --read ../../note --write ~/cache \
		'cat ~/link/file ~/note; touch ~/cache/made; touch ~/data/made'
	assert_failure $'fact\nnote' 'Read-only'
	test -e ~/cache/made
}

@test "a link in the workspace gives nothing away" {
	outside 'mkdir ~/.ssh bin; echo key >~/.ssh/id; chmod +x ~/.ssh/id; ln -s ~/.ssh data; ln -s ~/.ssh/id bin/tool
		mkdir ~/bin; ln -s "$PWD/bin/tool" ~/bin/tool'
	AS_USER+=(PATH="$PROJECT/data:$PROJECT/bin:$HOME/bin:/usr/bin:/bin")
	sandboxed 'test ! -e ~/.ssh'
	assert_success
	sandboxed --read data true
	assert_failure 'a link that a sandbox can change'
}

@test ".env files are hidden at any depth, unless --read names them" {
	outside 'mkdir -p a/b venv/.env; for file in .env .env.local a/b/.env .env.example venv/.env/cfg; do
		echo "$file" >$file; done'
	sandboxed 'cat .env .env.local a/b/.env .env.example venv/.env/cfg; echo new >.env'
	assert_failure $'.env.example\nvenv/.env/cfg\n' Read-only
	assert_equal "${lines[0]}" .env.example
	sandboxed --read a/b/.env 'cat .env a/b/.env'
	assert_prints a/b/.env
	outside 'mkdir a/c; echo late >a/c/.env'
	sandboxed 'cat a/c/.env; cp -r . /tmp/copy'
	assert_prints
}

@test "a .env stays hidden after a sandbox has moved or closed its directory, in a large workspace" {
	outside 'mkdir -p $(seq -f wide/%g 200) z/y/x; echo secret >z/y/x/.env'
	sandboxed 'cat z/y/x/.env; mv z/y/x z/y/w'
	assert_prints
	sandboxed 'cat z/y/w/.env; chmod 0 z/y'
	assert_success
	refute_contains "$output" secret
	sandboxed 'chmod 755 z/y; cat z/y/w/.env'
	assert_failure
	refute_contains "$output" secret
	chmod 755 z/y
	sandboxed 'ls z/y; cat z/y/w/.env'
	assert_prints w
}

@test "a hidden file stays hidden in a place where none is looked for, or the start is refused" {
	outside 'mkdir a b c; for place in a b c; do echo secret >$place/.env; done; echo secret >c/key'
	sandboxed --hide c/key 'mkdir -p node_modules x/.git/objects; mv a node_modules; mv b x/.git/objects; mv c d'
	sandboxed --hide c/key 'cat node_modules/a/.env x/.git/objects/b/.env d/key; mv d e; chmod 300 .'
	refute_contains "$output" secret
	sandboxed true
	assert_failure 'cannot hide'
}

@test "what a killed run has changed is listed by the next" {
	start_sandbox 'touch .envrc; pause ready'
	reached ready
	kill_sandbox
	sandboxed true
	assert_contains "$output" '.envrc is new'
	sandboxed true
	assert_prints
}

@test "--hide covers names, paths and directories" {
	outside 'mkdir -p keys sub/conf ~/data; for file in a.pem sub/b.pem keys/k sub/conf/c conf ~/data/x ~/data/y; do
		echo "${file##*/}" >$file; done'
	sandboxed --hide '*.pem' --hide keys/ --hide 'sub/*/c' --read ~/data --hide ~/data/x \
		'ls keys; cat a.pem sub/b.pem sub/conf/c conf ~/data/*'
	assert_prints conf y
}

@test "files that other tools run are listed on exit, if they have changed" {
	outside 'mkdir -p .vscode $(seq -f wide/%g 200) z/y; touch .envrc .vscode/tasks.json'
	sandboxed 'cat .envrc; touch plain'
	assert_prints
	sandboxed 'echo : >.envrc; git init -q -b main z/y/nested; echo : >z/y/nested/.git/hooks/pre-commit'
	assert_success
	assert_equal "$(cut -d ' ' -f 3-5 <<<"$output" | xargs)" \
		'.envrc has changed, z/y/nested/.git/config is new, z/y/nested/.git/hooks/pre-commit is new,'
}

@test "they are listed after the briefest command, also behind a link to a directory" {
	outside 'mkdir -p $(seq -f wide/%g 200) z/y settings; touch z/y/script settings/settings.json'
	sandboxed true
	sandboxed true
	run sandbox -- mv z/y/script z/y/.envrc
	assert_contains "$output" 'z/y/.envrc is new'
	run sandbox -- ln -s settings .claude
	assert_contains "$output" '.claude is new'
}

@test "--rootfs takes the system from a directory, and leaves that as it was" {
	once rootfs make_root
	cp -a "$BATS_SUITE_TMPDIR/rootfs" "$WORK/root"
	chown -R "$TESTER" "$WORK/root"
	before=$(find "$WORK/root" | sort)
	sandboxed --rootfs "$WORK/root" 'test -x /bin/busybox; test ! -e /usr/bin/git; touch made; touch /bin/made'
	assert_failure Read-only
	test -e made
	assert_equal "$(find "$WORK/root" | sort)" "$before"
}

@test "it needs no runtime directory, and several sandboxes can run at once" {
	AS_USER+=(XDG_RUNTIME_DIR=)
	make_repository
	seq 6 | xargs -P 6 -I @ "${AS_USER[@]}" "$AGENTBOX" 'do' -- git branch b@ 3>&-
	assert_equal "$(outside 'git branch --list "b*"' | xargs)" 'b1 b2 b3 b4 b5 b6'
}

@test "denied user namespaces are explained, with the remedy" {
	run unshare --user --map-root-user sh -c 'echo 1 >/proc/sys/user/max_user_namespaces
		exec unshare --user --map-user=1 --map-group=1 --keep-caps sh -c "$@"' - \
		'echo 0 >/proc/sys/user/max_user_namespaces; cd /run; mkdir -p "denied-$$/project"; cd "denied-$$/project"
		HOME=${PWD%/*} XDG_RUNTIME_DIR= exec setpriv --inh-caps=-all --ambient-caps=-all "$0" do -- true' "$AGENTBOX"
	assert_exit 125
	assert_contains "$output" 'user.max_user_namespaces is 0; to allow it: sudo sysctl'
}

@test "limits are refused where the user has no systemd to enforce them" {
	sandboxed --memory 64m 'touch ran'
	assert_exit 125
	assert_contains "$output" 'systemd user session'
	test ! -e ran
}

@test "root gets the same sandbox, without its secrets or its powers" {
	as_root
	sandboxed 'id -u; cat /etc/shadow; grep CapEff /proc/self/status; touch made; echo x >/proc/sys/kernel/hostname'
	assert_failure $'0\nCapEff:\t0000000000000000\n' Read-only
	test -e made
}

@test "root's limits are enforced" {
	as_root
	sandboxed --pids 8 'for i in $(seq 20); do sleep 1000 & done'
	assert_failure fork
	sandboxed --memory 32m --cpus 0.5 'exec dd if=/dev/zero of=/dev/null bs=200M count=1'
	assert_exit 137
}
