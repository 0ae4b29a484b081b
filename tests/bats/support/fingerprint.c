/* Prints the time in microseconds, and then three words that no two machines may share. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/time.h>

int main(void)
{
	FILE *const file = fopen("/proc/sys/kernel/random/boot_id", "re");
	const void *const mapping = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char boot_id[37];
	struct timeval now;
	uint64_t number;

	if (!file || !fgets(boot_id, sizeof(boot_id), file) || gettimeofday(&now, nullptr) < 0 ||
	    getrandom(&number, sizeof(number), 0) < 0)
		return 1;
	printf("%jd%06jd %" PRIx64 " %s %p,%p\n", (intmax_t)now.tv_sec, (intmax_t)now.tv_usec,
	       number, boot_id, mapping, (void *)&now);
	return 0;
}
