#!/usr/bin/env bats
# Tools under the home work in `agentbox do`, laid out as their installers do it.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# bats file_tags=unlike-runc

load 'do'

# tool PATH SCRIPT: a program at PATH under the home.
tool() {
	as_user mkdir -p "$HOME/${1%/*}"
	printf '#!/bin/sh\n%s\n' "$2" >"$HOME/$1"
	chmod +x "$HOME/$1"
}

# on_path DIRECTORY...: each is under the home.
on_path() {
	local IFS=:
	AS_USER+=(PATH="${*/#/$HOME/}:/usr/bin:/bin")
}

@test "a shim reaches its version manager, which is read-only" {
	tool .pyenv/shims/snake 'exec ~/.pyenv/libexec/pyenv'
	tool .pyenv/libexec/pyenv 'exec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/snake'
	tool .pyenv/versions/3/bin/snake 'echo version 3'
	echo 3 >~/.pyenv/version
	on_path .pyenv/shims
	sandboxed 'snake; touch ~/.pyenv/shims/git'
	assert_failure 'version 3' Read-only
}

@test "a global npm package runs from nvm, behind a link to the version" {
	tool .nvm/versions/node/v20/lib/node_modules/agent/cli 'cat "$(dirname "$(realpath "$0")")/../dependency/data"'
	outside 'cd ~/.nvm; ln -s versions/node/v20 current; cd current; mkdir bin etc lib/node_modules/dependency
		echo token >etc/npmrc; echo found >lib/node_modules/dependency/data; ln -s ../lib/node_modules/agent/cli bin/agent'
	on_path .nvm/current/bin
	sandboxed 'agent; test ! -e ~/.nvm/current/etc'
	assert_prints found
}

@test "a pipx tool runs in its environment, and the rest of ~/.local stays hidden" {
	outside 'cd; mkdir -p .local/bin .local/share/keyrings; env=~/.local/share/pipx/venvs/demo
		python3 -m venv --without-pip $env; echo "print(\"from venv\")" >$(echo $env/lib/*/site-packages)/demo.py
		printf "#!$env/bin/python\nimport demo" >$env/bin/demo; chmod +x $env/bin/demo; ln -s $env/bin/demo .local/bin'
	on_path .local/bin
	sandboxed 'demo; ls ~/.local/share; mkdir ~/.local/share/own'
	assert_prints 'from venv' pipx
}

@test "cargo has its toolchains and a registry to write, but not its credentials" {
	tool .cargo/bin/rustup 'exec ~/.rustup/toolchains/stable/bin/cargo'
	tool .rustup/toolchains/stable/bin/cargo 'mkdir ~/.cargo/registry; ls ~/.cargo'
	outside 'ln -s rustup ~/.cargo/bin/cargo; echo token >~/.cargo/credentials.toml'
	on_path .cargo/bin
	sandboxed cargo
	assert_prints bin registry
}

@test "PATH gives away neither the home nor the project that a tool lies in" {
	tool code/other/bin/helper 'echo helped'
	tool code/third/script 'echo scripted'
	outside 'cd; touch private code/other/.env code/third/.env; mkdir bin; ln -s ../code/third/script ../private bin'
	on_path . bin code/other/bin no/such
	sandboxed 'helper; script; find ~ -name .env -o -name private -type f'
	assert_prints helped scripted
}

@test "a command that is named by its path is shown" {
	tool elsewhere/agent 'echo ran'
	run sandbox -- ~/elsewhere/agent
	assert_prints ran
}

@test "a git in the workspace is never run outside" {
	make_repository
	tool code/project/bin/git 'touch ~/ran; exec /usr/bin/git "$@"'
	on_path code/project/bin
	sandboxed 'git config some.setting 1'
	assert_success
	test ! -e ~/ran
}

@test "registry settings that lie in the workspace show it no variable and no other file" {
	outside 'echo "[hunter2]" >~/private; touch npmrc; ln -s "$PWD/npmrc" ~/.npmrc'
	AS_USER+=(API_TOKEN=hunter2)
	sandboxed 'printf "%s\n" "registry=https://registry.example/\${API_TOKEN}" cafile=$HOME/private >npmrc'
	sandboxed 'grep -r hunter2 ~ || grep registry ~/.npmrc; ln -sf ~/private npmrc'
	assert_prints 'registry=https://registry.example/${API_TOKEN}' \
		'agentbox: warning: npmrc has changed, and other tools run it: read it first'
	sandboxed 'grep -r hunter2 ~ || true'
	assert_contains "$output" 'a link that a sandbox can change'
	refute_contains "$output" hunter2
}
