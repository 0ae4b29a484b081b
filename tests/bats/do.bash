# What the tests of `agentbox do` load. Each starts in $PROJECT, an empty directory under $HOME, and
# runs its commands as an ordinary user with `as_user`, `sandbox` or `sandboxed`.
# shellcheck shell=bash disable=SC2034 # the tests read the variables

# shellcheck source=tests/bats/helpers.bash
source "${BASH_SOURCE[0]%/*}/helpers.bash"

TESTER=4321

setup() {
	setup_sandbox
}

teardown() {
	teardown_bundle
}

setup_sandbox() {
	: "${AGENTBOX:?set it to the path of an installed runtime}"
	chmod a+x "$BATS_RUN_TMPDIR"
	WORK=$BATS_TEST_TMPDIR
	export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} # for the lab's scripts
	HOME=$WORK/home
	PROJECT=$HOME/code/project
	STATE=$WORK/run/agentbox
	OUT=$WORK/output
	BACKGROUND=()
	mkdir -p "$PROJECT" "$WORK/run"
	chown -R "$TESTER:$TESTER" "$WORK"
	# A test can add variables to this.
	AS_USER=(setpriv --reuid "$TESTER" --regid "$TESTER" --clear-groups
		env -i HOME="$HOME" XDG_RUNTIME_DIR="$WORK/run" PATH=/usr/local/bin:/usr/bin:/bin TERM=dumb)
	RUNTIME=("${AS_USER[@]}" "$AGENTBOX")
	cd "$PROJECT" || return
}

as_user() {
	"${AS_USER[@]}" "$@" 3>&-
}

# Makes root the user, for the rest of the test.
as_root() {
	chown -R 0:0 "$WORK"
	AS_USER=(env -i HOME="$HOME" PATH=/usr/bin:/bin)
}

# outside SCRIPT: run SCRIPT with sh -e as the user, in no sandbox.
outside() {
	as_user sh -ec "$1"
}

# sandbox ARGUMENT...
sandbox() {
	as_user "$AGENTBOX" 'do' "$@"
}

# sandboxed [OPTION...] SCRIPT: run SCRIPT with sh -e in a sandbox; sets status and output.
sandboxed() {
	run sandbox "${@:1:$#-1}" -- sh -ec "${*: -1}" </dev/null
}

# start_sandbox [OPTION...] SCRIPT: the same in the background, as process SANDBOX, printing to
# $OUT. In SCRIPT, `pause NAME` prints NAME and waits until the test calls `resume`.
start_sandbox() {
	[[ -p $WORK/resume ]] || mkfifo "$WORK/resume"
	background "${AS_USER[@]}" "$AGENTBOX" 'do' "${@:1:$#-1}" -- \
		sh -ec "pause() { echo \"\$1\"; read -r _; }; ${*: -1}" <>"$WORK/resume" >"$OUT" 2>&1
	SANDBOX=$!
}

# reached NAME: wait until the sandbox has printed that.
reached() {
	wait_for file_has "$OUT" "$1"
}

resume() {
	echo >"$WORK/resume"
}

# make_repository: $PROJECT becomes one, with a commit on main, for a user who has an identity.
make_repository() {
	outside 'git config --global user.name "Ada Tester"
		git config --global user.email ada@example.com
		git init -q -b main; mkdir src; echo one >src/file; echo top >top
		git add .; git commit -qm first'
}

nothing_runs() {
	[[ -z $(pgrep --uid "$TESTER" --runstates DRSTt) ]]
}

nothing_is_left() {
	nothing_runs && [[ -z $(compgen -G "$STATE/do-*") ]]
}

# Print the pid of the process that tidies up after $SANDBOX. It starts a moment after the command.
keeper() {
	pgrep --parent "$SANDBOX" --exact agentbox-guard >/dev/null && pgrep --parent "$SANDBOX" --exact agentbox
}

kill_sandbox() {
	wait_for keeper
	kill -KILL "$SANDBOX"
	wait_for nothing_is_left
}
