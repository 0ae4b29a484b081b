/* What the files behind git.h share. */
#pragma once

#include "sandbox/git.h"

/* git_run.c */

/* Runs the host's git on the real repository, in such a way that it starts no other program. */
[[nodiscard]] int git_run(const struct git *git, const char *index, const char *const *words,
                          const char *input, struct buffer *out);

/* git_config.c */

[[nodiscard]] int git_read_settings(struct git *git);

/* The text of the private directory's config, without what comes from hidden files. */
const char *git_private_config(const struct git *git);

/* git_upstream.c */

/* Passes branches' upstreams on to the host. If `alone`, undoes the sandbox's other settings. */
[[nodiscard]] int git_settle_config(struct git *git, enum git_moment moment, bool alone);

/* git_mirror.c */

[[nodiscard]] int git_mirror(const struct git *git, enum git_moment moment, bool alone);
[[nodiscard]] int git_mirror_forget(const struct git *git);

/* git_objects.c */

/* Gives the host each object that it lacks. With `clear`, the private ones are then removed. */
[[nodiscard]] int git_send_objects(const struct git *git, bool clear);

/* git_index.c */

/*
 * Returns a descriptor of the index `from` as the other side should have it: inside, git is told
 * not to look at the hidden files. Fails with -EINVAL for one that the host must not have.
 */
[[nodiscard]] int git_convert_index(const struct git *git, int from, bool inward);

/* For a sandbox that holds back: whether the index in `dir` stages what it was given. */
bool git_index_is_as_given(const struct git *git, int dir);
