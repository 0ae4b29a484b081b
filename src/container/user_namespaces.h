/* Whether an ordinary user can make a user namespace and use its capabilities, and if not, why. */
#pragma once

struct obstacle {
	const char *cause, *remedy;
};

/* Tries it in a child, which is the user nobody if the caller is root. nullptr if it works. */
const struct obstacle *user_namespace_obstacle(void);
