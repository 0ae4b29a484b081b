#include "gateway/stream.h"

#include <openssl/err.h>

#include "gateway/tls.h"

enum {
	READ_SIZE = 64 << 10,
	TLS_RECORD_SIZE = 16 << 10,
};

void stream_init(struct stream *stream, int fd, uint64_t *written)
{
	*stream = (struct stream){ fd, nullptr, allocated(evbuffer_new()),
		                   allocated(evbuffer_new()) };
	stream->written = written;
}

void stream_free(struct stream *stream)
{
	SSL_free(stream->tls);
	evbuffer_free(stream->in);
	evbuffer_free(stream->out);
}

/* Gives the result of an OpenSSL call the meaning that it would have for read or write. */
static ssize_t as_system_call(const struct stream *stream, int result)
{
	const int error = result > 0 ? SSL_ERROR_NONE : SSL_get_error(stream->tls, result);

	if (error == SSL_ERROR_NONE || error == SSL_ERROR_ZERO_RETURN)
		return result > 0 ? result : 0;
	errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
	return -1;
}

int stream_shake_hands(struct stream *stream)
{
	const ssize_t result = as_system_call(stream, SSL_do_handshake(stream->tls));
	const long verified = SSL_get_verify_result(stream->tls);

	if (result > 0 || (result < 0 && errno == EAGAIN))
		return result > 0;
	if (verified == X509_V_OK)
		return tls_fail("TLS handshake");
	ERR_clear_error();
	return fail(EPROTO, "certificate: %s", X509_verify_cert_error_string(verified));
}

int stream_fill(struct stream *stream)
{
	static char data[READ_SIZE];
	ssize_t size;

	if (stream->has_ended)
		return false;
	size = stream->tls ? as_system_call(stream, SSL_read(stream->tls, data, sizeof(data)))
	                   : read(stream->fd, data, sizeof(data));
	if (size < 0 && errno == EAGAIN)
		return false;
	if (size < 0)
		return stream->tls ? tls_fail("receive") : fail_errno("receive");
	stream->has_ended = size == 0;
	return evbuffer_add(stream->in, data, (size_t)size) == 0;
}

static ssize_t write_some(struct stream *stream)
{
	const size_t all = evbuffer_get_length(stream->out);
	const int size = all < TLS_RECORD_SIZE ? (int)all : TLS_RECORD_SIZE;
	ssize_t written;

	if (!stream->tls)
		return evbuffer_write(stream->out, stream->fd);
	written = as_system_call(stream,
	                         SSL_write(stream->tls, evbuffer_pullup(stream->out, size), size));
	if (written > 0)
		evbuffer_drain(stream->out, (size_t)written);
	return written;
}

/* Returns false if it has to wait. */
static bool end_writing(const struct stream *stream)
{
	if (stream->tls && SSL_shutdown(stream->tls) < 0 && SSL_want_write(stream->tls))
		return false;
	shutdown(stream->fd, SHUT_WR);
	return true;
}

bool stream_flush(struct stream *stream)
{
	const size_t before = evbuffer_get_length(stream->out);
	const bool was_closed = stream->is_closed;

	while (!stream->is_closed && evbuffer_get_length(stream->out) > 0) {
		const ssize_t written = write_some(stream);

		if (written < 0 && errno == EAGAIN)
			return evbuffer_get_length(stream->out) < before;
		if (written > 0)
			*stream->written += (size_t)written;
		else
			stream->is_closed = stream->is_broken = true;
	}
	if (stream->is_closing && !stream->is_closed)
		stream->is_closed = end_writing(stream);
	if (stream->tls)
		ERR_clear_error();
	evbuffer_drain(stream->out, before);
	return before > 0 || stream->is_closed != was_closed;
}
