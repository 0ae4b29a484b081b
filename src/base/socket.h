/* Unix sockets named by a path of any length, and descriptors sent over them. */
#pragma once

#include <sys/socket.h>

#include "base/macro.h"

/* Both return the socket. `path` is relative to `dir`, which may be AT_FDCWD. */
[[nodiscard]] int socket_connect(int dir, const char *path, int type);
[[nodiscard]] int socket_bind(int dir, const char *path, int type);

/* Returns a listening socket that only the caller's user can connect to. */
[[nodiscard]] int socket_listen_privately(int dir, const char *path, int type);

/* Two connected sockets, for a process and its child. */
[[nodiscard]] int socket_pair(int type, int *ours, int *theirs);

/* Sends `data`, and `fd` with it unless that is negative. Makes no system call but sendmsg. */
[[nodiscard]] int socket_send(int socket, const void *data, size_t size, int fd);

/* Returns the size received, which is 0 at the end. `*fd` is negative if none came. */
[[nodiscard]] int socket_receive(int socket, void *data, size_t size, int *fd);
