/*
 * A container's directory under the state root:
 *
 *   state.json        the record. It is written before anything that it lists is made, so that
 *                     delete can clean up after a verb that was killed at any point.
 *   config.json       the config as it was at create
 *   annotations.json  its annotations, if it has any
 *   start             the socket on which a created container's init waits
 *   notify/           shared with the container, for NOTIFY_SOCKET
 *
 * Beside it, .net@INODE links each network namespace that is under a policy to its container.
 *
 * An id is taken while state.json exists. Verbs that change a container lock its directory.
 */
#pragma once

#include "container/container.h"

#define START_SOCKET "start"
#define NOTIFY_DIRECTORY "notify"

/* Checks the id and sets the container's paths. It touches no file. */
[[nodiscard]] int record_name(struct container *container, const char *root, const char *id);

/* Makes and locks the directory. Fails with -EEXIST if the id is taken. */
[[nodiscard]] int record_claim(struct container *container);

/* Fails with -ENOENT if there is no record, and with -EPROTO for a later release's. */
[[nodiscard]] int record_load(struct container *container);
[[nodiscard]] int record_save(const struct container *container);
[[nodiscard]] int record_save_config(const struct container *container);

/* A config is mostly its seccomp profile, which `state` and `list` are spared parsing. */
[[nodiscard]] int record_load_annotations(struct container *container, pair_list *out);

/* Waits for other verbs. Fails with -ENOENT if one of them has deleted the container. */
[[nodiscard]] int record_lock(const struct container *container);
void record_unlock(const struct container *container);
bool record_is_locked(const struct container *container);

/* The state root, with a slash after it, to free. */
char *record_root_path(const struct container *container);

/* The path of `name` in the directory, for a mount or another program. */
[[nodiscard]] int record_absolute_path(struct container *container, const char *name,
                                       const char **out);
const char *record_start_socket(struct container *container);

/* One that is to be mounted in the container, for any of its users to read. */
[[nodiscard]] int record_make_shared_directory(const struct container *container, const char *name);

[[nodiscard]] int record_link_networks(const struct container *container);
void record_unlink_networks(const struct container *container);

/* Returns whether a container under the same root has recorded that namespace, and opens it. */
[[nodiscard]] int record_open_by_network(const struct container *beside, uint64_t inode,
                                         struct container *out);

[[nodiscard]] int record_remove(const struct container *container);
