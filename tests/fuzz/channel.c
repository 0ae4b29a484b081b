/* What either end of the connection between host and guest may be sent. */
#include "fuzz.h"

#include <sys/mman.h>

#include "guest/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoclose int stream = memfd_create("channel", MFD_CLOEXEC);
	autoarena struct arena arena = {};
	struct guest_request request;
	struct guest_reply reply;

	if (stream < 0 || fd_write_all(stream, data, size) < 0)
		abort();
	lseek(stream, 0, SEEK_SET);
	while (guest_request_receive(&arena, stream, &request) == 0)
		if (strlen(request.id) > NAME_MAX || strlen(request.json.data) > request.json.size)
			abort();

	/* Padded, so that even a short input is a whole reply. */
	if (ftruncate(stream, (off_t)(size + sizeof(reply))) < 0)
		abort();
	lseek(stream, 0, SEEK_SET);
	while (guest_reply_receive(stream, 0, &reply) == 0)
		if (reply.outcome == GUEST_FAILED || reply.outcome > GUEST_EXITED)
			abort();
	if (strlen(error_text()) >= ERROR_TEXT_SIZE)
		abort();
	return 0;
}
