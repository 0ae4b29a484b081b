/* Who a process is and what it may do: one routine, for the first process and for every exec. */
#pragma once

#include "oci/process.h"

/*
 * Takes out, with a warning, the capabilities that cannot be granted. The spec asks for that
 * rather than an error.
 */
void credentials_fit(struct oci_capabilities *capabilities, bool in_own_user_namespace);

/* Before entering a user namespace, inside which it may be forbidden. */
[[nodiscard]] int credentials_drop_groups(void);

/* After entering one: takes an id that exists there, root's if possible, to do the set-up with. */
[[nodiscard]] int credentials_enter_namespace(const struct oci_user *fallback);

/* Joins the container's session keyring, so that the caller's keys stay out of reach. */
[[nodiscard]] int credentials_join_keyring(const char *id);

/*
 * Sets the ids, the groups, all five capability sets and no_new_privs. With `keep_admin` it keeps
 * CAP_SYS_ADMIN too, until execve works out the permitted and effective sets afresh.
 */
[[nodiscard]] int credentials_apply(const struct oci_process *process, bool keep_admin);

/* The last part of that, to repeat without `keep_admin`. */
[[nodiscard]] int credentials_set_capabilities(const struct oci_capabilities *wanted,
                                               bool keep_admin);
