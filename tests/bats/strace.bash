# strace, for tests that stop, kill or fail the runtime at a system call of their choice.
# shellcheck shell=bash disable=SC2034 # the tests read it

# LeakSanitizer traces the process itself, and gives up on one that is traced already.
STRACE=(strace -qq -E "ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0")
