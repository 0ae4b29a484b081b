/*
 * --discard: the workspace is an overlay, whose upper layer is kept with the project. Runs build on
 * each other until the changes are applied or dropped.
 */
#pragma once

#include "sandbox/view.h"

struct discard {
	const struct project *project;
	const char *directory; /* also holds the private git directory of these runs */
	int dir;               /* locked */
	int upper, top;
};

#define DISCARD_INIT { .dir = -1, .upper = -1, .top = -1 }
void discard_close(struct discard *discard);
#define autodiscard [[gnu::cleanup(discard_close)]]

/* Without `make` it fails with -ENOENT if nothing is pending. One process at a time can have it. */
[[nodiscard]] int discard_open(struct discard *discard, const struct project *project, bool make);

[[nodiscard]] int discard_mount(const struct discard *discard, struct view *view);

struct change {
	const char *path;     /* relative to the top */
	mode_t before, after; /* 0 where there is no such file */
};
typedef LIST(struct change) change_list;

/* In an order in which they can be made. A change of type is a removal and then an addition. */
[[nodiscard]] int discard_list(const struct discard *discard, change_list *out);

/* Refuses them all if one is to a file that has changed outside since the first run. */
[[nodiscard]] int discard_apply(const struct discard *discard, change_list changes);

[[nodiscard]] int discard_drop(const struct discard *discard);

/* diff.c: prints them as a patch. */
[[nodiscard]] int discard_print(const struct discard *discard, change_list changes);

/* A descriptor with a file's content, or with a link's target. */
[[nodiscard]] int discard_open_content(int root, const char *path, mode_t mode);
