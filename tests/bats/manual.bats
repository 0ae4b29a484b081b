#!/usr/bin/env bats
# The installed manual pages keep up with the command line.

load helpers

setup() {
	PAGES=${AGENTBOX%/bin/*}/share/man/man1
	mapfile -t VERBS < <("$AGENTBOX" --help | awk '/^  [a-z]/ && !/Not supported/ { print $1 }')
	((${#VERBS[@]} > 0))
}

teardown() {
	:
}

# Print the flags that begin the lines of standard input, such as "-f, --force".
flags() {
	sed -nE 's/^ *((-[a-z], )?--[a-z0-9-]+).*/\1/p' | sort
}

# headings PAGE: print the heading of each list entry, without its markup.
headings() {
	sed -n '/^\.TP/ { n; s/\\f[BIR]//g; s/\\-/-/g; p }' "$PAGES/$1.1"
}

# bats test_tags=unlike-runc
@test "each page has exactly the flags of its --help" {
	assert_equal "$(headings agentbox | flags)" "$("$AGENTBOX" --help | flags)"
	for verb in "${VERBS[@]}"; do
		assert_equal "$verb: $(headings "agentbox-$verb" | flags)" "$verb: $("$AGENTBOX" "$verb" --help | flags)"
	done
}

# bats test_tags=unlike-runc
@test "the main page refers to the page of every verb" {
	assert_equal "$(headings agentbox | grep '^\.BR')" "$(printf '.BR agentbox-%s (1)\n' "${VERBS[@]}")"
}

# bats test_tags=unlike-runc
@test "every page is formatted without a warning" {
	for page in "$PAGES"/agentbox*.1; do
		assert_equal "$page: $(LC_ALL=C.UTF-8 man --warnings --local-file "$page" 2>&1 >/dev/null)" "$page: "
	done
}
