#include "vmm/thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

enum {
	STACK_SIZE = 1 << 20 /* too small for the kernel to back with a huge page */
};

struct thread {
	const char *name;
	void (*run)(void *context);
	void *context;
};

static sem_t parked, released;
static unsigned count;

static void *park_and_run(void *argument)
{
	const struct thread thread = *(struct thread *)argument;

	free(argument);
	prctl(PR_SET_NAME, thread.name);
	sem_post(&parked);
	TEMP_FAILURE_RETRY(sem_wait(&released));
	thread.run(thread.context);
	return nullptr;
}

int thread_add(const char *name, void (*run)(void *context), void *context)
{
	struct thread *const thread = allocated(malloc(sizeof(*thread)));
	pthread_attr_t attributes;
	pthread_t id;

	if (count++ == 0) {
		sem_init(&parked, 0, 0);
		sem_init(&released, 0, 0);
	}
	*thread = (struct thread){ name, run, context };
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	errno = pthread_create(&id, &attributes, park_and_run, thread);
	if (errno == 0)
		return 0;
	free(thread);
	return fail_errno("start the %s thread", name);
}

void threads_await(void)
{
	for (unsigned i = 0; i < count; i++)
		TEMP_FAILURE_RETRY(sem_wait(&parked));
}

void threads_release(void)
{
	for (unsigned i = 0; i < count; i++)
		sem_post(&released);
}
