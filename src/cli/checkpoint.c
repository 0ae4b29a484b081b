/* runc's verbs that agentbox does not have. With no function, they are refused by name. */
#include "cli/verb.h"

const struct verb verb_checkpoint = { .name = "checkpoint",
	                              .operands = "ID",
	                              .summary = "Not supported" };
const struct verb verb_restore = { .name = "restore",
	                           .operands = "ID",
	                           .summary = "Not supported" };
