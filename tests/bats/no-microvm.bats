#!/usr/bin/env bats
# What is refused before any microVM boots. Nothing here needs KVM.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# bats file_tags=unlike-runc

load helpers

# The runtime runs where /dev has no kvm.
# shellcheck disable=SC2034 # the helpers read it
hide_kvm() {
	RUNTIME=(unshare --mount sh -c 'mount -t tmpfs tmpfs /dev && exec "$@"' sh "$@" --root "$STATE")
}

@test "each way of asking for a microVM fails without KVM, and none falls back to namespaces" {
	local way
	hide_kvm "$AGENTBOX-vm"
	assert_refused /dev/kvm
	hide_kvm "$AGENTBOX"
	cp config.json plain.json
	for way in '.annotations["agentbox.isolation"] = "vm"' '.vm = {}' \
		'.vm = {} | .annotations["agentbox.isolation"] = "namespace"'; do
		cp plain.json config.json
		configure "$way"
		assert_refused /dev/kvm
	done
}

@test "a remount that names no source gets as far as the check for KVM" {
	hide_kvm "$AGENTBOX-vm"
	configure '.mounts += [{destination: "/dev", options: ["remount", "bind"]}]'
	assert_refused /dev/kvm
}

@test "a misspelt isolation is refused" {
	configure '.annotations["agentbox.isolation"] = "VM"'
	assert_refused agentbox.isolation VM
}

@test "what a microVM cannot honour is refused by name" {
	local edit words
	cp config.json plain.json
	while IFS=: read -r words edit; do
		cp plain.json config.json
		configure ".vm = {} | $edit"
		assert_refused "$words"
	done <<-'EOT'
		pid namespace:without_namespace("pid")
		ipc namespace:without_namespace("ipc")
		network namespace:without_namespace("network")
		/dev/fuse:.linux.devices = [{path: "/dev/fuse", type: "c", major: 10, minor: 229}]
		rootfsPropagation:.linux.rootfsPropagation = "rshared"
		templates:bind("/run"; "/host-run")
		templates:bind("/"; "/host"; ["rbind", "ro"])
		vm.hypervisor:.vm.hypervisor = {path: "/usr/bin/qemu-system-x86_64"}
		vm.kernel.parameters:.vm.kernel = {parameters: ["init=/bin/sh"]}
		vm.hwConfig.vcpus:.vm.hwConfig = {vcpus: 1000}
	EOT
}
