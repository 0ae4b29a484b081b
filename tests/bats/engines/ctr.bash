# Translates the part of Docker's command line that the scenarios use into ctr's.
# shellcheck shell=bash

client() {
	local verb=$1 flags=()
	shift
	while [[ $1 == -* ]]; do
		case $1 in
		-i) ;; # ctr always connects stdin
		-it) flags+=(-t) ;;
		-d) flags+=(-d --null-io) ;;
		--memory=*m) flags+=(--memory-limit $((${1//[!0-9]/} << 20))) ;;
		*) flags+=("$1") ;;
		esac
		shift
	done
	case $verb in
	run) cli run "${flags[@]}" "$1" "$NAME" "${@:2}" ;;
	exec) cli task exec --exec-id "exec$SRANDOM" "${flags[@]}" "$@" ;;
	stop) cli task kill "$@" ;;
	kill) cli task kill --signal KILL "${flags[@]}" "$@" ;;
	unpause) cli task resume "$@" ;;
	*) cli task "$verb" "${flags[@]}" "$@" ;;
	esac
}

# task_column NUMBER: from the columns TASK, PID and STATUS.
task_column() {
	cli task list | awk -v name="$NAME" -v column="$1" '$1 == name { print tolower($column) }'
}

container_status() {
	task_column 3
}

container_pid() {
	task_column 2
}

# ctr names a task's exit code only as it deletes the task, and only if the code is not 0.
exit_code() {
	local message
	wait_for prints stopped container_status || return
	message=$(cli task delete "$NAME" 2>&1) || return
	[[ $message =~ exit\ code\ ([0-9]+) ]] || true
	echo "${BASH_REMATCH[1]:-0}"
}

remove_container() {
	cli task delete --force "$NAME"
	cli container delete "$NAME"
}
