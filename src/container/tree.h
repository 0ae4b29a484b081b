/*
 * The kernel's mount API, by descriptor. A tree is a mount that is attached nowhere yet: it gets
 * its restrictions first, and only then a place.
 */
#pragma once

#include "oci/mount.h"

/* Both return the tree. `path` is the host's, or "" for `dir` itself. */
[[nodiscard]] int tree_clone(int dir, const char *path, bool recursive);
[[nodiscard]] int tree_create(const char *type, const char *source, string_list parameters,
                              uint64_t attributes);

/* Whether the parameters fit this API, which takes values of at most 255 bytes. */
bool tree_can_create(const char *source, string_list parameters);

/* Changes the parameters of the file system that is mounted at `mount`. */
[[nodiscard]] int tree_reconfigure(int mount, string_list parameters);

/* These work on attached mounts too. */
[[nodiscard]] int tree_set_attributes(int tree, struct oci_mount_attributes attributes,
                                      bool recursive);
[[nodiscard]] int tree_make_readonly(int tree);
[[nodiscard]] int tree_set_propagation(int tree, unsigned long propagation);
[[nodiscard]] int tree_set_idmap(int tree, int user_namespace, bool recursive);

[[nodiscard]] int tree_attach(int tree, int target);
