/*
 * What agentbox and a sandbox's init agree on. It is run as `init STREAMS COMMAND...`.
 *
 * STREAMS has the digit of each standard stream that is to be a terminal, or is "-". Init finds a
 * socket in their place. It sends the master side of a new terminal there, and later, as a byte,
 * the signal by which the command has stopped. After each it waits for one of these.
 */
#pragma once

enum init_order {
	INIT_FOREGROUND = 1,
	INIT_BACKGROUND
};
