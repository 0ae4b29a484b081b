/* A bundle's config.json, parsed and checked. Nothing here looks at the host. */
#pragma once

#include "oci/linux.h"
#include "oci/mount.h"
#include "oci/process.h"
#include "oci/vm.h"

#define OCI_VERSION "1.3.0"

/* In the order in which they run. */
enum oci_hook_kind {
	OCI_PRESTART,
	OCI_CREATE_RUNTIME,
	OCI_CREATE_CONTAINER,
	OCI_START_CONTAINER,
	OCI_POSTSTART,
	OCI_POSTSTOP,
	OCI_HOOK_KINDS,
};

struct oci_hook {
	const char *path;
	string_list args, env;
	struct maybe_signed timeout;
};
typedef LIST(struct oci_hook) oci_hook_list;

struct oci_root {
	const char *path;
	bool readonly;
};

struct oci_config {
	const char *version;
	struct oci_root root;
	struct oci_process *process;
	const char *hostname, *domainname;
	LIST(struct oci_mount) mounts;
	oci_hook_list hooks[OCI_HOOK_KINDS];
	pair_list annotations;
	struct oci_linux os; /* "linux", which is a macro in GNU C */
	const struct oci_vm *vm;
	const struct json *source;
};

extern const struct schema oci_config_schema;

const char *oci_hook_name(enum oci_hook_kind kind);

/* The value of the first annotation with that key, or nullptr. */
const char *oci_annotation(const struct oci_config *config, const char *key);

/* Before version 1.3 of the spec, engines wrote a pids limit of 0 for "none". */
void oci_resources_upgrade(struct oci_resources *resources, const char *version);
