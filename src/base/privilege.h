/* How much power the runtime itself has. */
#pragma once

/*
 * Whether the runtime is anything less than the host's root. The first answer stands, so a child
 * gets the runtime's, whatever it has become since.
 */
bool is_rootless(void);

/* $XDG_RUNTIME_DIR when an ordinary user runs this, even as root of a namespace; else nullptr. */
const char *user_runtime_directory(void);
