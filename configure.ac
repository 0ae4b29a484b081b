AC_INIT([agentbox], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/cli/main.c])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall tar-pax])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[static_assert(__GNUC__ >= 16);]])], [],
	[AC_MSG_ERROR([GCC 16 or later is needed: put it on PATH, or name it in CC])])
AC_PROG_LN_S
: "${ARFLAGS=cr}"
AM_PROG_AR
AC_SUBST([ARFLAGS])
AC_PROG_RANLIB

PKG_CHECK_MODULES([YAJL], [yajl >= 2.1.0])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5.0])
PKG_CHECK_MODULES([CAP], [libcap])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([CARES], [libcares >= 1.16])
PKG_CHECK_MODULES([OPENSSL], [libssl >= 3.0 libcrypto >= 3.0])
AC_CHECK_LIB([http_parser], [http_status_str], [:],
	[AC_MSG_ERROR([http-parser 2.9 or later is needed])])
AC_CHECK_DECL([mount_setattr], [], [AC_MSG_ERROR([glibc 2.36 or later is needed])],
	[#include <sys/mount.h>])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
AC_ARG_ENABLE([sanitizers],
	AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, for tests]))
AC_ARG_ENABLE([static-link],
	AS_HELP_STRING([--disable-static-link],
		[link agentbox against shared libraries, which makes each verb slower]))

WARNING_CFLAGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings"
WARNING_CFLAGS="$WARNING_CFLAGS -Wstrict-prototypes -Wmissing-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])

HARDENING_CFLAGS="-fPIE -fstack-protector-strong -fstack-clash-protection"
# Structs and unions go whole to the kernel and to guests, so an initializer must leave no byte unset.
HARDENING_CFLAGS="$HARDENING_CFLAGS -fzero-init-padding-bits=all"
AS_IF([test "$enable_sanitizers" = yes], [
	HARDENING_CFLAGS="$HARDENING_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"
	enable_static_link=no
], [
	HARDENING_CFLAGS="$HARDENING_CFLAGS -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3"
])

# The dynamic loader would be a quarter of the time that a container takes to start.
RUNTIME_LDFLAGS=-pie
RUNTIME_LIBS="$YAJL_LIBS $SECCOMP_LIBS $CAP_LIBS"
AS_IF([test "$enable_static_link" != no], [
	RUNTIME_LDFLAGS="-static-pie -Wl,-z,pack-relative-relocs"
	RUNTIME_LIBS="-lyajl_s $SECCOMP_LIBS $CAP_LIBS"
	AC_MSG_CHECKING([for static libraries])
	saved_LIBS=$LIBS
	LIBS="-fPIE $RUNTIME_LDFLAGS $RUNTIME_LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes])], [AC_MSG_ERROR(
		[install the static libc, yajl, libseccomp and libcap, or pass --disable-static-link])])
	LIBS=$saved_LIBS
])

AM_CONDITIONAL([STATIC_LINK], [test "$enable_static_link" != no])
AC_SUBST([WARNING_CFLAGS])
AC_SUBST([HARDENING_CFLAGS])
AC_SUBST([RUNTIME_LDFLAGS])
AC_SUBST([RUNTIME_LIBS])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
