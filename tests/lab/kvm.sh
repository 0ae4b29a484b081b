#!/bin/bash
# kvm.sh COMMAND...: vm.sh, for a COMMAND that uses KVM. While QEMU emulates a CPU that runs a guest,
# the lab's own kernel now and then stops getting its interrupts, and locks up. COMMAND then has no
# result, so it gets a new machine, twice at most. A COMMAND that fails or hangs is not repeated.
# Only the last machine's output is printed, once it has ended.
set -euo pipefail

for try in 1 2 3; do
	status=0
	output=$(VM_WATCH=1 "$(dirname "$0")/vm.sh" "$@" 2>&1) || status=$?
	((status == 75 && try < 3)) || break
	echo "# kvm.sh: the emulated machine locked up; booting another" >&2
done
printf '%s\n' "$output"
exit "$status"
