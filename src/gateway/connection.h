/*
 * An accepted TCP connection, and the one that is dialled for it. It goes through stages, each a
 * function that is called whenever anything has changed. Events are edge-triggered, so a step may
 * wait only once it has found that it would block.
 */
#pragma once

#include "gateway/gateway.h"
#include "gateway/journal.h"

enum {
	CONNECT_TIMEOUT_MS = 10 * 1000
};

/* A step returns one of these, or fails, which resets both connections. */
enum step_result {
	STEP_WAIT,
	STEP_NEXT,  /* call the step, which may be a new one, at once */
	STEP_YIELD, /* the same, after other connections have had a turn */
	STEP_DONE,
};

struct connection;
typedef int step_function(struct connection *connection);

struct side {
	int fd;
	struct event *event;
};

struct connection {
	struct side client, server;
	struct event *waker, *timer;
	bool timed_out;

	step_function *step;
	void *stage; /* the step's own state */
	void (*free_stage)(void *stage);

	/* For the audit log. Its end gets a line of type `last_event`, if that is set. */
	const char *last_event, *error;
	char host[POLICY_MAX_NAME + 1]; /* the name, or else the address as text */
	struct target target;           /* whose name points to `host` */
	struct traffic traffic;
	bool is_inward;
	string_list secrets;
	struct arena arena;

	const void *context; /* its listener's */
	struct connection *next, **place;
};

/* Raises the limit on descriptors, from which the limit on connections follows. */
[[nodiscard]] int connections_init(void);

void connections_listen(int socket, step_function *first_step, const void *context);

/* Ends the event loop once there is no connection, or after DRAIN_MS. */
void connections_drain(void);
void connections_close_all(void);

/* Frees the present stage and cancels its timeout. `stage` may be nullptr. Returns STEP_NEXT. */
int connection_enter(struct connection *connection, step_function *step, void *stage,
                     void (*free_stage)(void *stage));

/* `name` is nullptr if the target is just an address. */
void connection_set_target(struct connection *connection, const char *name,
                           struct endpoint endpoint);

/* Takes over `fd`, in place of any earlier server. A failure is passed through. */
[[nodiscard]] int connection_set_server(struct connection *connection, int fd);

/* Returns whether the server has accepted, or fails if it never will. */
[[nodiscard]] int connection_is_established(const struct connection *connection);

/* `timed_out` is cleared, and set after that long. */
void connection_set_timeout(struct connection *connection, int ms);
void connection_wake(struct connection *connection);

/* Returns how much can be read now, and leaves it there. `is_all` says that no more can be seen. */
[[nodiscard]] int socket_peek(int socket, void *data, size_t size, bool *is_all);
