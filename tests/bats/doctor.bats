#!/usr/bin/env bats
# `agentbox doctor`, on this host and on hosts that a test has spoiled in a mount namespace.
# bats file_tags=unlike-runc

load helpers
load throwaway

setup() {
	throwaway /etc
	throwaway_policies
}

teardown() {
	drop_throwaways
}

# doctor_after SCRIPT: sets status and output, to JSON. SCRIPT has a mount namespace to spoil.
doctor_after() {
	run unshare --mount sh -ec "$1; exec \$as \"\$0\" doctor --format json" "$AGENTBOX"
}

# assert_check NAME STATUS [PART...]: each PART is in its detail or remedy.
assert_check() {
	local check part
	check=$(jq -c --arg name "$1" '.checks[] | select(.name == $name)' <<<"$output")
	assert_json "$check" ".status == \"$2\" and has(\"remedy\") == (.status != \"ok\")" || return
	for part in "${@:3}"; do
		assert_contains "$check" "$part" || return
	done
}

NOBODY="as='setpriv --reuid 65534 --regid 65534 --clear-groups'"

# bats test_tags=vm
@test "a host that runs the tests passes, and the table says what the JSON says" {
	doctor_after true
	assert_success
	assert_json "$output" '.passed and (.checks | map(.name)) == ["kernel", "cgroups", "user-namespaces",
		"kvm", "guest-kernel", "policies", "docker", "podman", "containerd", "gateway"]'
	assert_check kernel ok "$(uname -r)"
	assert_check cgroups ok
	assert_check user-namespaces ok
	assert_check gateway ok
	assert_equal "$("$AGENTBOX" doctor | tr -s ' ')" "$(jq -r '.checks[] |
		"\(.status) \(.name) \(.detail)", (.remedy // empty | " Remedy: \(.)")' <<<"$output")"
}

@test "a kernel without a needed call fails" {
	run env ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e inject=mount_setattr,openat2:error=ENOSYS \
		"$AGENTBOX" doctor --format json
	assert_exit 1
	assert_check kernel failed "lacks mount_setattr, openat2" 5.12
}

# bats test_tags=vm
@test "cgroups that are missing, or not the user's, are a lack" {
	doctor_after 'mount -t tmpfs tmpfs /sys/fs/cgroup'
	assert_success
	assert_check cgroups lacking "cpu, memory, pids"
	doctor_after "$NOBODY"
	assert_check cgroups lacking systemd
}

# The kernel refuses a user namespace in a chroot. The sysctls that would explain it are plain files.
doctor_refused_with() {
	doctor_after "mount -t tmpfs tmpfs /proc/sys; mkdir /proc/sys/kernel /proc/sys/user; $1
		mount --rbind / /mnt; $NOBODY; as=\"chroot /mnt \$as\""
}

@test "a user who gets no user namespace is told which setting is the cause" {
	doctor_refused_with 'echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns'
	assert_exit 1
	assert_check user-namespaces failed AppArmor "apparmor_parser -r"
	[[ $output =~ cp\ ([^ ]*) ]]
	assert_contains "$(<"${BASH_REMATCH[1]}")" "\"$AGENTBOX\" flags=(unconfined)"
	doctor_refused_with 'echo 0 >/proc/sys/user/max_user_namespaces'
	assert_check user-namespaces failed "sysctl user.max_user_namespaces"
	doctor_refused_with 'echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns'
	assert_check user-namespaces failed chroot
}

@test "KVM that is absent or is no KVM, and a missing guest kernel, are lacks" {
	doctor_after 'mount -t tmpfs tmpfs /dev'
	assert_success
	assert_check kvm lacking "there is no /dev/kvm"
	doctor_after 'mount -t tmpfs tmpfs /dev; touch /dev/kvm'
	assert_check kvm lacking "not the KVM device"
	local guest=${AGENTBOX%/bin/*}/libexec/agentbox/guest
	throwaway "$guest"
	touch "$guest"/{init,vmlinux}
	doctor_after true
	assert_check guest-kernel ok
	rm "$guest/vmlinux"
	doctor_after true
	assert_check guest-kernel lacking "make guest-kernel"
}

@test "a gateway that cannot start is a lack" {
	doctor_after "mount --bind /dev/null ${AGENTBOX%/bin/*}/libexec/agentbox/agentbox-monitor"
	assert_success
	assert_check gateway lacking agentbox-monitor nft_tproxy
}

@test "an invalid policy fails, by name" {
	echo '{"timeout": "soon"}' >"$POLICIES/slow.json"
	doctor_after true
	assert_exit 1
	assert_check policies failed slow.json soon
}

@test "an engine is ok once its remedy has been run, until there is a new policy" {
	local engine
	rm -rf /etc/docker /etc/containerd /etc/containers/containers.conf.d
	for engine in docker podman containerd; do
		doctor_after true
		assert_check "$engine" lacking "agentbox install $engine"
		"$AGENTBOX" install "$engine"
		doctor_after true
		assert_check "$engine" ok
	done
	chmod 600 /etc/docker/daemon.json
	doctor_after "$NOBODY"
	assert_check docker lacking "permission denied" "sudo agentbox doctor"
	echo '{}' >"$POLICIES/new.json"
	doctor_after "mount --bind /dev/null $(command -v podman)"
	assert_check docker lacking "each policy"
	assert_check podman lacking "not installed"
}
