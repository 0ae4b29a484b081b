#include "gateway/wire/websocket.h"

#include <endian.h>

#include "base/error.h"
#include "base/memory.h"
#include "gateway/wire/cursor.h"

enum {
	/* The first byte. */
	IS_LAST = 0x80,
	RESERVED = 0x70,
	OPCODE = 0x0f,
	IS_CONTROL = 0x08,
	CONTINUATION = 0,
	/* The second. */
	HAS_KEY = 0x80,
	SIZE_IN_16_BITS = 126,
	SIZE_IN_64_BITS = 127,

	MAX_HEADER_SIZE = 10,
	SMALL_FRAME = 16 << 10, /* which is awaited whole, so that it stays one frame */
};

static void write_frame(struct evbuffer *out, unsigned first_byte, struct evbuffer *payload)
{
	const size_t size = evbuffer_get_length(payload);
	const size_t extra = size < SIZE_IN_16_BITS ? 0 : size <= UINT16_MAX ? 2 : 8;
	const uint64_t long_size = htobe64(size);
	const uint8_t header[] = {
		(uint8_t)first_byte,
		(uint8_t)(extra == 0   ? size
		          : extra == 2 ? SIZE_IN_16_BITS
		                       : SIZE_IN_64_BITS),
	};

	evbuffer_add(out, header, sizeof(header));
	evbuffer_add(out, (const char *)&long_size + sizeof(long_size) - extra, extra);
	evbuffer_add_buffer(out, payload);
}

/* It may come in the middle of a message, whose held bytes it must not disturb. */
static void pass_control(const struct mask *mask, unsigned first_byte, struct evbuffer *payload,
                         struct evbuffer *out)
{
	struct mask own;

	mask_init(&own, mask->patterns);
	mask_pass(&own, payload, payload, true);
	mask_free(&own);
	write_frame(out, first_byte, payload);
}

/* Both return whether they got any further. */
static int read_header(struct websocket *stream, const struct mask *mask, struct evbuffer *in,
                       struct evbuffer *payload, struct evbuffer *out)
{
	uint8_t bytes[MAX_HEADER_SIZE];
	const size_t seen = (size_t)evbuffer_copyout(in, bytes, sizeof(bytes));
	struct cursor header = { bytes, seen };
	const unsigned first = (unsigned)cursor_number(&header, 1), opcode = first & OPCODE;
	const uint64_t second = cursor_number(&header, 1);
	const uint64_t size = second == SIZE_IN_16_BITS   ? cursor_number(&header, 2)
	                      : second == SIZE_IN_64_BITS ? cursor_number(&header, 8)
	                                                  : second;
	const size_t header_size = seen - header.left;

	if (header.overrun)
		return false;
	if (first & RESERVED || second & HAS_KEY ||
	    (opcode & IS_CONTROL ? size >= SIZE_IN_16_BITS
	                         : (opcode == CONTINUATION) != stream->in_message))
		return fail(EPROTO, "the server sent a malformed WebSocket frame");
	if (size <= SMALL_FRAME && evbuffer_get_length(in) < header_size + size)
		return false;
	evbuffer_drain(in, header_size);
	if (opcode & IS_CONTROL) {
		evbuffer_remove_buffer(in, payload, size);
		pass_control(mask, first, payload, out);
		return true;
	}
	*stream = (struct websocket){ size, true, first & IS_LAST, true,
		                      stream->in_message ? stream->opcode : (uint8_t)opcode };
	return true;
}

static int read_data(struct websocket *stream, struct mask *mask, struct evbuffer *in,
                     struct evbuffer *payload, struct evbuffer *out)
{
	if (stream->left > 0 && evbuffer_get_length(in) == 0)
		return false;
	stream->left -= (size_t)evbuffer_remove_buffer(in, payload, stream->left);
	stream->in_frame = stream->left > 0;
	stream->in_message = stream->in_frame || !stream->frame_is_last;
	mask_pass(mask, payload, payload, !stream->in_message);
	if (evbuffer_get_length(payload) > 0 || !stream->in_message) {
		write_frame(out, stream->opcode | (stream->in_message ? 0U : IS_LAST), payload);
		stream->opcode = CONTINUATION;
	}
	return true;
}

int websocket_pass(struct websocket *stream, struct mask *mask, struct evbuffer *in,
                   struct evbuffer *out)
{
	struct evbuffer *payload = allocated(evbuffer_new());
	int result;

	do
		result = stream->in_frame ? read_data(stream, mask, in, payload, out)
		                          : read_header(stream, mask, in, payload, out);
	while (result > 0);
	evbuffer_free(payload);
	return result;
}
