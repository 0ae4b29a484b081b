/*
 * A container in a microVM. Its plan has two halves. On the host the container library
 * builds the cgroup, the namespaces and the root, for a stand-in process and the VMM. In the guest
 * the same library builds the rest. These are the verbs that differ; the others act on the host's
 * half just as they do for any container.
 */
#pragma once

#include "container/container.h"

static inline bool container_is_vm(const struct container *container)
{
	return container->record.vm_cpus > 0;
}

/* Returns whether a config asks for a microVM, by its `vm` object or its annotation. */
[[nodiscard]] int vm_is_asked_for(const struct oci_config *config);

[[nodiscard]] int vm_create(struct container *container, const struct create_options *options,
                            struct process_handle *out);
[[nodiscard]] int vm_start(struct container *container);
[[nodiscard]] int vm_exec(struct container *container, struct oci_process *process,
                          const struct exec_options *options, struct process_handle *out);
[[nodiscard]] int vm_kill(struct container *container, int signal, bool all);
[[nodiscard]] int vm_set_paused(struct container *container, bool paused);
[[nodiscard]] int vm_update(struct container *container, struct oci_resources *resources,
                            const struct oci_intel_rdt *rdt);

/* A table of the guest's processes. */
[[nodiscard]] int vm_list_processes(struct container *container, string_list *lines);
