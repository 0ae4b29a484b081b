# Bash completion for agentbox. Verbs, flags and operands are read from --help, so nothing here
# repeats them.
# shellcheck shell=bash

# Prints the flags of the help text on standard input, one form a line, each with its value's name.
_agentbox_flags() {
	sed -nE 's/^  (-[a-z],|   ) (--[a-z0-9-]+)( [^ ]+)?.*/\1\3\n\2\3/p' | sed -n '/^-/ { s/,//; p }'
}

# _agentbox_offer WORD COMPGEN_OPTION...
_agentbox_offer() {
	mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

# _agentbox_operand WORD USAGE GLOBAL_FLAG...: USAGE is the operand as --help shows it.
_agentbox_operand() {
	case $2 in
	*ID | *ID\]) _agentbox_offer "$1" -W "$("${@:3}" list --quiet 2>/dev/null)" ;;
	COMMAND*) _agentbox_offer "$1" -c ;;
	[a-z]*) _agentbox_offer "$1" -W "${2//|/ }" ;;
	esac
}

_agentbox() {
	local word=${COMP_WORDS[COMP_CWORD]} program=("${COMP_WORDS[0]}")
	local help flags each flag='' verb='' operands=0 usage
	COMPREPLY=()
	help=$("${program[0]}" --help 2>/dev/null) || return
	flags=$'\n'$(_agentbox_flags <<<"$help")

	# Bash makes three words of --flag=value. $flag is one that still waits for its value.
	for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $flag ]]; then
			[[ $each != = ]] || continue
			[[ $flag != --root ]] || program+=(--root "$each")
			flag=''
		elif [[ $each == -* ]]; then
			[[ $flags != *$'\n'"$each "* ]] || flag=$each
		elif [[ $verb ]]; then
			operands=$((operands + 1))
		else
			verb=$each
			help=$("${program[0]}" help "$verb" 2>/dev/null) || return
			flags=$'\n'$(_agentbox_flags <<<"$help")
		fi
	done

	if [[ $flag ]]; then
		[[ $word != = ]] || word=''
		[[ $flags$'\n' != *$'\n'"$flag "DIR$'\n'* ]] || _agentbox_offer "$word" -d
	elif [[ $word == -* ]]; then
		_agentbox_offer "$word" -W "$(grep -o -- '^--[^ ]*' <<<"$flags")"
	elif [[ -z $verb ]]; then
		_agentbox_offer "$word" -W "$(awk '/^  [a-z]/ && !/Not supported/ { print $1 }' <<<"$help")"
	else
		usage=${help%%$'\n'*}
		read -ra usage <<<"${usage##*\[OPTIONS\]}"
		[[ ${usage[0]:-} != *--* ]] || usage=("${usage[@]:1}")
		_agentbox_operand "$word" "${usage[operands]:-}" "${program[@]}"
	fi
}

# With nothing to offer, Bash completes the names of files.
complete -o default -F _agentbox agentbox agentbox-vm
