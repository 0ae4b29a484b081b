# A directory outside the container's root, CANARY, that no test's container may see or change.
# shellcheck shell=bash

setup() {
	setup_bundle
	CANARY=$WORK/canary
	mkdir "$CANARY"
	echo untouched >"$CANARY/file"
	CANARY_BEFORE=$(describe_canary)
}

describe_canary() {
	find "$CANARY" -printf '%p %y %m %U:%G %s %C@\n'
	cat "$CANARY/file"
}

assert_canary_untouched() {
	assert_equal "$(describe_canary)" "$CANARY_BEFORE"
}

# plant_link PATH TARGET: the image has a link at PATH, in place of whatever was there.
plant_link() {
	rm -rf "${ROOTFS:?}$1"
	ln -s "$2" "$ROOTFS$1"
}
