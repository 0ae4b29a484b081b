AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/src -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	-DBINDIR='"$(bindir)"' -DPKGDATADIR='"$(pkgdatadir)"' -DPKGCONFDIR='"$(sysconfdir)/agentbox"' \
	$(YAJL_CFLAGS) $(SECCOMP_CFLAGS) $(CAP_CFLAGS) $(MNL_CFLAGS) $(SYSTEMD_CFLAGS)
AM_CFLAGS = -std=gnu23 $(WARNING_CFLAGS) $(HARDENING_CFLAGS) -ffunction-sections -fdata-sections
LINKER_HARDENING = -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections
AM_LDFLAGS = -pie $(LINKER_HARDENING)

bin_PROGRAMS = agentbox
noinst_LIBRARIES = libbase.a libcontainer.a libprobe.a libprotocol.a libvm.a
pkglibexec_PROGRAMS =
EXTRA_DIST = autogen.sh LICENSE
CLEANFILES =

libbase_a_SOURCES = \
	src/base/beneath.c src/base/beneath.h \
	src/base/clock.h \
	src/base/error.c src/base/error.h \
	src/base/fd.c src/base/fd.h \
	src/base/json.c src/base/json.h \
	src/base/json_writer.c src/base/json_writer.h \
	src/base/log.c src/base/log.h \
	src/base/macro.h \
	src/base/memory.c src/base/memory.h \
	src/base/passwd.c src/base/passwd.h \
	src/base/privilege.c src/base/privilege.h \
	src/base/procfs.c src/base/procfs.h \
	src/base/pump.c src/base/pump.h \
	src/base/socket.c src/base/socket.h \
	src/base/spawn.c src/base/spawn.h \
	src/base/text.c src/base/text.h

libcontainer_a_SOURCES = \
	oci/config.c oci/config.h \
	oci/encode.c \
	oci/idmap.c oci/idmap.h \
	oci/linux.c oci/linux.h \
	oci/mount.c oci/mount.h \
	oci/process.c oci/process.h \
	oci/resources.c oci/resources.h \
	oci/schema.c oci/schema.h \
	oci/seccomp.c oci/seccomp.h \
	oci/state.c oci/state.h \
	oci/vm.c oci/vm.h \
	src/cgroup/cgroup.c src/cgroup/cgroup.h \
	src/cgroup/create.c \
	src/cgroup/destroy.c \
	src/cgroup/devices.c src/cgroup/devices.h \
	src/cgroup/devices_bpf.c \
	src/cgroup/members.c src/cgroup/members.h \
	src/cgroup/oom.c src/cgroup/oom.h \
	src/cgroup/settings.c src/cgroup/settings.h \
	src/cgroup/stats.c src/cgroup/stats.h \
	src/cgroup/systemd.c src/cgroup/systemd.h \
	src/container/channel.c src/container/channel.h \
	src/container/container.h \
	src/container/control.c \
	src/container/copy_up.c \
	src/container/create.c \
	src/container/credentials.c src/container/credentials.h \
	src/container/delete.c src/container/delete.h \
	src/container/devices.c src/container/devices.h \
	src/container/environment.c src/container/environment.h \
	src/container/exec.c \
	src/container/hooks.c src/container/hooks.h \
	src/container/init.c src/container/init.h \
	src/container/label.c src/container/label.h \
	src/container/launch.c src/container/launch.h \
	src/container/limits.c src/container/limits.h \
	src/container/masks.c src/container/masks.h \
	src/container/mounts.c src/container/mounts.h \
	src/container/mounts_cgroup.c \
	src/container/namespaces.c src/container/namespaces.h \
	src/container/notify.c src/container/notify.h \
	src/container/plan.c \
	src/container/rdt.c src/container/rdt.h \
	src/container/record.c src/container/record.h \
	src/container/record_networks.c \
	src/container/relay.c src/container/relay.h \
	src/container/rootfs.c src/container/rootfs.h \
	src/container/scheduling.c src/container/scheduling.h \
	src/container/seal.c src/container/seal.h \
	src/container/sibling.c src/container/sibling.h \
	src/container/sources.c src/container/sources.h \
	src/container/stand_in.h \
	src/container/start.c \
	src/container/status.c src/container/status.h \
	src/container/terminal.c src/container/terminal.h \
	src/container/tree.c src/container/tree.h \
	src/container/user_namespaces.c src/container/user_namespaces.h \
	src/container/userns.c src/container/userns.h \
	src/container/warden.h \
	src/container/windows.c src/container/windows.h \
	src/container/workload.c src/container/workload.h \
	src/seccomp/cache.c \
	src/seccomp/compile.c \
	src/seccomp/filter.h \
	src/seccomp/flatten.c src/seccomp/flatten.h \
	src/seccomp/load.c \
	src/seccomp/stack.c

libprobe_a_SOURCES = src/vmm/probe.c src/vmm/probe.h
libprotocol_a_SOURCES = src/guest/protocol.c src/guest/protocol.h

libvm_a_SOURCES = \
	src/vm/create.c \
	src/vm/guest_half.c \
	src/vm/halves.h \
	src/vm/host_half.c \
	src/vm/machine.c src/vm/machine.h \
	src/vm/network.c src/vm/network.h \
	src/vm/oom.c src/vm/oom.h \
	src/vm/pod.c src/vm/pod.h src/vm/pod_size.c \
	src/vm/proxy.c src/vm/proxy.h \
	src/vm/shares.c src/vm/shares.h \
	src/vm/size.c src/vm/size.h \
	src/vm/template.c src/vm/template.h \
	src/vm/verbs.c \
	src/vm/vm.h

agentbox_SOURCES = \
	src/cli/checkpoint.c \
	src/cli/create.c src/cli/create.h \
	src/cli/delete.c \
	src/cli/events.c \
	src/cli/exec.c \
	src/cli/features.c \
	src/cli/flags.c src/cli/flags.h \
	src/cli/foreground.c src/cli/foreground.h \
	src/cli/handover.c src/cli/handover.h \
	src/cli/kill.c \
	src/cli/list.c \
	src/cli/main.c \
	src/cli/pause.c \
	src/cli/ps.c \
	src/cli/run.c \
	src/cli/spec.c \
	src/cli/start.c \
	src/cli/state.c src/cli/state.h \
	src/cli/template.c \
	src/cli/update.c \
	src/cli/verb.h src/cli/verbs.c
agentbox_LDFLAGS = $(RUNTIME_LDFLAGS) $(LINKER_HARDENING)
agentbox_LDADD = libvm.a libprobe.a libprotocol.a libcontainer.a libbase.a $(RUNTIME_LIBS) -lm
EXTRA_agentbox_DEPENDENCIES = src/cli/cold.ld
EXTRA_DIST += src/cli/cold.ld
if STATIC_LINK
agentbox_LDFLAGS += -Wl,-T,$(srcdir)/src/cli/cold.ld
endif

install-exec-hook:
	cd '$(DESTDIR)$(bindir)' && rm -f agentbox-vm && $(LN_S) agentbox agentbox-vm
uninstall-hook:
	rm -f '$(DESTDIR)$(bindir)/agentbox-vm'

# The guest has no libraries, so without static linking there are no microVMs.
guestdir = $(pkglibexecdir)/guest
if STATIC_LINK
guest_PROGRAMS = guest/init
endif
guest_init_SOURCES = \
	src/guest/clone.c src/guest/clone.h \
	src/guest/main.c \
	src/guest/network.c src/guest/network.h \
	src/guest/requests.c src/guest/requests.h \
	src/guest/session.c \
	src/guest/streams.c src/guest/streams.h \
	src/guest/vsock.c src/guest/vsock.h
guest_init_LDFLAGS = $(RUNTIME_LDFLAGS) $(LINKER_HARDENING) -s
guest_init_LDADD = libprotocol.a libcontainer.a libbase.a $(RUNTIME_LIBS) -lm

include bench/local.am
include hooks/local.am
include man/local.am
include seccomp-profiles/local.am
include src/gateway/local.am
include src/guest/kernel/local.am
include src/libexec/local.am
include src/policy/local.am
include src/sandbox/local.am
include src/setup/local.am
include src/vmm/fs/local.am
include src/vmm/local.am
include tests/unit/local.am
include tests/unit/fs.am
include tests/unit/gateway.am
include tests/unit/policy.am
include tests/unit/vmm.am
