# Lets a test change system directories: within the lab, an overlay takes the changes.
# shellcheck shell=bash

# throwaway DIRECTORY: until drop_throwaways. DIRECTORY need not exist.
throwaway() {
	local top=$1 layers
	: "${AGENTBOX_LAB:?run this under tests/lab/jail.sh or tests/lab/vm.sh}"
	until [[ -d $top ]]; do top=$(dirname "$top"); done
	layers=$(mktemp -d /run/throwaway.XXXXXX)
	mount -t tmpfs tmpfs "$layers"
	mkdir -m 755 "$layers"/{upper,work}
	mount -t overlay -o "lowerdir=$top,upperdir=$layers/upper,workdir=$layers/work" throwaway "$top"
	umount "$layers"
	rmdir "$layers"
	mkdir -p "$1"
}

drop_throwaways() {
	local top
	while read -r top; do
		umount --lazy "$top"
	done < <(findmnt -rn -S throwaway -o TARGET | tac)
}

# Sets POLICIES to the runtime's directory of policies, now empty and the test's own.
throwaway_policies() {
	export POLICIES=${AGENTBOX%/bin/*}/etc/agentbox
	[[ $AGENTBOX != /usr/bin/* ]] || POLICIES=/etc/agentbox
	throwaway "$POLICIES"
	rm -f "$POLICIES"/*.json
}

# as_nobody [NAME=VALUE...] COMMAND...
as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups env "$@"
}
