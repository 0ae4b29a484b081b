# shellcheck shell=bash
# Counts results for tests/run. The functions that run a command keep its output in $LOGS/NAME.log,
# and succeed whatever it did: tally_report gives the verdict.

PASSED=0 FAILED=0 SKIPPED=0
NOTES=()

# tally_failure TEXT [COUNT]
tally_failure() {
	FAILED=$((FAILED + ${2:-1}))
	NOTES+=("FAILED $1")
}

# tally_left_out COUNT REASON
tally_left_out() {
	SKIPPED=$((SKIPPED + $1))
	NOTES+=("Left out $1 tests of $2")
}

# logged NAME COMMAND...
logged() {
	"${@:2}" 2>&1 | tee "$LOGS/$1.log"
}

# tally_command NAME COMMAND...: the command is one test.
tally_command() {
	if logged "$@"; then
		PASSED=$((PASSED + 1))
	else
		tally_failure "$1: see $LOGS/$1.log"
	fi
}

# tally_lines OK_REGEX SKIP_REGEX FAIL_REGEX NAME COMMAND...: each result is a line of output.
tally_lines() {
	local ok=$1 skip=$2 fail=$3 name=$4 status=0 line planned=0 seen=0 before=$FAILED
	logged "${@:4}" || status=$?
	while IFS= read -r line; do
		if [[ $line =~ ^1\.\.([0-9]+)$ ]]; then
			planned=${BASH_REMATCH[1]}
			continue
		elif [[ $line =~ $fail ]]; then
			tally_failure "$name: $line"
		elif [[ $line =~ $skip ]]; then
			SKIPPED=$((SKIPPED + 1))
		elif [[ $line =~ $ok ]]; then
			PASSED=$((PASSED + 1))
		else
			continue
		fi
		seen=$((seen + 1))
	done <"$LOGS/$name.log"
	if ((seen < planned)); then
		tally_failure "$name: $((planned - seen)) tests did not run" $((planned - seen))
	elif ((seen == 0 || (status != 0 && FAILED == before))); then
		tally_failure "$name: status $status after $seen results; see $LOGS/$name.log"
	fi
}

# tally_tap NAME COMMAND...
tally_tap() {
	tally_lines '^ok [0-9]' '^ok [0-9].* # skip' '^not ok [0-9]' "$@"
}

# tally_automake NAME COMMAND...
tally_automake() {
	tally_lines '^(PASS|XFAIL): ' '^SKIP: ' '^(FAIL|XPASS|ERROR): ' "$@"
}

tally_report() {
	echo
	((${#NOTES[@]} == 0)) || printf '%s\n' "${NOTES[@]}"
	echo "$PASSED passed, $FAILED failed, $SKIPPED skipped"
	((FAILED == 0))
}
