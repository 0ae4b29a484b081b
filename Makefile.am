AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/src -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(YAJL_CFLAGS) $(SECCOMP_CFLAGS) $(CAP_CFLAGS) $(MNL_CFLAGS) $(SYSTEMD_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) $(HARDENING_CFLAGS) -ffunction-sections -fdata-sections
LINKER_HARDENING = -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections
AM_LDFLAGS = -pie $(LINKER_HARDENING)

noinst_LIBRARIES = libbase.a
pkglibexec_PROGRAMS =
EXTRA_DIST = autogen.sh LICENSE
CLEANFILES =

libbase_a_SOURCES = \
	src/base/beneath.c src/base/beneath.h \
	src/base/error.c src/base/error.h \
	src/base/fd.c src/base/fd.h \
	src/base/json.c src/base/json.h \
	src/base/json_writer.c src/base/json_writer.h \
	src/base/log.c src/base/log.h \
	src/base/macro.h \
	src/base/memory.c src/base/memory.h \
	src/base/procfs.c src/base/procfs.h \
	src/base/socket.c src/base/socket.h \
	src/base/spawn.c src/base/spawn.h \
	src/base/text.c src/base/text.h

include hooks/local.am
include seccomp-profiles/local.am
include src/libexec/local.am
