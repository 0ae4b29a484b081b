/*
 * A configuration as containerd itself understands it, with imports and defaults applied. This is
 * `containerd config dump`, which prints each setting on one line, in a fixed order.
 */
#pragma once

#include "base/text.h"
#include "setup/engine.h"

/* Those whose value is "", 0, false or [] are left out, since they equal one that is absent. */
struct dumped_setting {
	const char *table, *key, *value; /* as TOML, with double quotes in `table` */
	/* Within a CRI runtime handler: its name, and "" or a subtable such as ".options". */
	const char *handler, *subtable;
};
typedef LIST(struct dumped_setting) dumped_settings;

/* What containerd would make of `text` in place of the edit's file. */
[[nodiscard]] int containerd_dump(const struct engine_edit *edit, const char *text,
                                  dumped_settings *out);

/* The value of `key` within `handler`, or with nullptr outside all handlers; nullptr if unset. */
const char *dumped_value(dumped_settings settings, const char *handler, const char *key);
