/* The gateway's parsers, with what no well-behaved peer sends. */
#include "check.h"

#include <openssl/ssl.h>

#include "gateway/wire/dns.h"
#include "gateway/wire/greeting.h"
#include "gateway/wire/http.h"
#include "gateway/wire/websocket.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define ASKING(name) BYTES("\0\7\1\0\0\1\0\0\0\0\0\0" name "\0\0\1\0\1")

static struct evbuffer *in, *out;

static bool took(struct evbuffer *buffer, const uint8_t *expected, size_t size)
{
	const bool is_same =
		evbuffer_get_length(buffer) == size &&
		(size == 0 || memcmp(evbuffer_pullup(buffer, -1), expected, size) == 0);

	evbuffer_drain(buffer, evbuffer_get_length(buffer));
	return is_same;
}

static void test_dns(void)
{
	struct dns_query query;

	CHECK(dns_read_query(ASKING("\1a\3Com"), &query) == ns_r_noerror);
	CHECK_TEXT(query.name, "a.Com");
	CHECK(dns_read_query(ASKING("\5a.b\0c\3com"), &query) == ns_r_noerror);
	CHECK_TEXT(query.name, "a?b?c.com");
	CHECK(dns_read_query(ASKING("\1a\xc0\x0c"), &query) == ns_r_formerr);
	CHECK(dns_read_query(ASKING("\77short"), &query) == ns_r_formerr);
	CHECK(dns_read_query(BYTES("\0\7\1\0"), &query) < 0);
}

static size_t real_hello(const char *name, uint8_t *hello, int size)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *tls = SSL_new(context);
	BIO *written = BIO_new(BIO_s_mem());

	SSL_set_bio(tls, BIO_new(BIO_s_mem()), written);
	SSL_set_tlsext_host_name(tls, name);
	SSL_connect(tls);
	size = BIO_read(written, hello, size);
	SSL_free(tls);
	SSL_CTX_free(context);
	return (size_t)size;
}

static void test_hello(void)
{
	static uint8_t hello[4096], cut[GREETING_MAX_SIZE];
	const size_t size = real_hello("WWW.Example.com", hello, sizeof(hello));
	char name[POLICY_MAX_NAME + 1];

	for (size_t step = 1; step < size; step += 1 + step / 2) {
		uint8_t *end = cut;

		for (size_t at = 5; at < size; at += step) {
			const size_t piece = size - at < step ? size - at : step;

			end = mempcpy(
				end, (uint8_t[]){ 22, 3, 1, (uint8_t)(piece >> 8), (uint8_t)piece },
				5);
			end = mempcpy(end, hello + at, piece);
		}
		for (size_t seen = 0; cut + seen < end; seen++)
			CHECK(greeting_read(cut, seen, name) == GREETING_INCOMPLETE);
		CHECK(greeting_read(cut, (size_t)(end - cut), name) == GREETING_TLS);
		CHECK_TEXT(name, "www.example.com");
	}
	*(uint8_t *)memmem(hello, size, ".Example", 8) = '\0';
	CHECK(greeting_read(hello, size, name) == GREETING_BAD_TLS);
	CHECK(greeting_read(hello, real_hello(nullptr, hello, sizeof(hello)), name) ==
	      GREETING_TLS);
	CHECK_TEXT(name, "");
}

static void test_other_greetings(void)
{
#define SERVER_NAME(letter) "\0\0\0\6\0\4\0\0\1" letter
#define HELLO(sizes, extensions)                                                                   \
	"\26\3\1\0" sizes "\3\3random-bytes-thirty-two-in-all..\0\0\0\0\0" extensions
	static uint8_t endless[GREETING_MAX_SIZE] = { 22, 3, 1, 0xff, 0xff, 1 };
	char name[POLICY_MAX_NAME + 1];

	CHECK(greeting_read(BYTES(HELLO("\66\1\0\0\62", "\12" SERVER_NAME("a"))), name) ==
	      GREETING_TLS);
	CHECK(greeting_read(BYTES(HELLO("\100\1\0\0\74", "\24" SERVER_NAME("a") SERVER_NAME("b"))),
	                    name) == GREETING_BAD_TLS);
	CHECK(greeting_read(endless, sizeof(endless), name) == GREETING_BAD_TLS);
	CHECK(greeting_read(BYTES("\r\nGET / HTTP/1.1\r\n"), name) == GREETING_HTTP);
	CHECK(greeting_read(BYTES("GET / HT"), name) == GREETING_INCOMPLETE);
	CHECK(greeting_read(BYTES("GET colour\r\n"), name) == GREETING_OTHER);
	CHECK(greeting_read(BYTES("\25\3\1\0\2\1\132"), name) == GREETING_BAD_TLS);
	CHECK(greeting_read(BYTES("SSH-2.0-"), name) == GREETING_OTHER);
}

/* Returns the last event. */
static int rewrite(enum http_parser_type type, const char *text)
{
	struct evbuffer *body = evbuffer_new();
	struct http_reader reader;
	int event;

	evbuffer_add(in, text, strlen(text));
	http_reader_init(&reader, type);
	while ((event = http_read(&reader, in, true, body)) == HTTP_GOT_HEAD)
		http_write_head(&reader.head, out);
	http_write_body(&reader.head, body, true, out);
	http_reader_free(&reader);
	evbuffer_free(body);
	evbuffer_drain(in, strlen(text));
	return event;
}

static void test_http(void)
{
	static const char *const refused[] = {
		"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\nx",
		"POST / HTTP/1.1\r\nContent-Length: +1\r\n\r\nx",
		"POST / HTTP/1.1\r\nContent-Length : 1\r\n\r\nx",
		"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
		"GET / HTTP/1.1\r\nX: a\rHost: b\r\n\r\n",
		"GET /\r\n\r\n",
		"GET / HTTP/2.0\r\n\r\n",
	};

	FOREACH_IN_TABLE (request, refused)
		CHECK_THAT(rewrite(HTTP_REQUEST, *request) < 0 && took(out, BYTES("")), "%s",
		           *request);
	CHECK(rewrite(HTTP_REQUEST,
	              "PUT  /a HTTP/1.1\nX:\nY: a\r\n b \r\nTransfer-Encoding: chunked\n\n"
	              "1;x=y\r\na\r\n01\r\nb\r\n0\r\nHost: late\r\n\r\n") == HTTP_GOT_END);
	CHECK(took(out,
	           BYTES("PUT /a HTTP/1.1\r\nX: \r\nY: a b\r\nTransfer-Encoding: chunked\r\n\r\n"
	                 "2\r\nab\r\n0\r\n\r\n")));
	CHECK(rewrite(HTTP_RESPONSE, "HTTP/1.1 304 \r\nContent-Length: 9\r\n\r\n") == HTTP_GOT_END);
	CHECK(rewrite(HTTP_RESPONSE, "HTTP/1.0 200 OK\r\n\r\nto the end") == HTTP_GOT_END);
	CHECK(rewrite(HTTP_RESPONSE, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut") < 0);
	evbuffer_drain(out, evbuffer_get_length(out));
}

static void test_removal(void)
{
	struct http_header headers[] = { { "x_original_URL" },
		                         { "X-Original" },
		                         { "X-Original-URLs" } };

	http_remove(&(struct http_head){ .headers = { headers, 3 } }, "X-Original-URL");
	CHECK(!headers[0].name && headers[1].name && headers[2].name);
}

static void test_authority(void)
{
	static const char *const refused[] = {
		"",        "a@b.com", "a.com:", "a.com:65536", "a.com:80:80", "a.com/",
		"[a.com]", "[::1",    "[::1]x", "::1",         "a b"
	};
	char name[POLICY_MAX_NAME + 1];
	struct target target;

	FOREACH_IN_TABLE (text, refused)
		CHECK_THAT(!http_read_authority(*text, name, &target), "%s", *text);
	CHECK(http_read_authority("A.com.:81", name, &target) && target.port == 81);
	CHECK_TEXT(target.name, "a.com");
	CHECK(http_read_authority("[::1]", name, &target) && !target.name && target.port == 0);
}

/* With two letters, matches overlap and nearly match all the time. */
static void random_text(char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		text[i] = "ab"[random_below(2)];
	text[length] = '\0';
}

static void test_mask(void)
{
	char first[8], second[8], text[64], expected[64];
	const string_list patterns = { (const char *[]){ first, second }, 2 };
	struct mask mask;

	mask_init(&mask, &patterns);
	for (int round = 0; round < 20000; round++) {
		const size_t size = random_below(sizeof(text));

		random_text(first, 1 + random_below(sizeof(first) - 1));
		random_text(second, 1 + random_below(sizeof(second) - 1));
		random_text(text, size);
		memcpy(expected, text, size);
		FOREACH (pattern, patterns)
			for (const char *at = text; (at = strstr(at, *pattern)); at++)
				memset(expected + (at - text), '*', strlen(*pattern));
		for (size_t at = 0, piece; at < size; at += piece) {
			piece = 1 + random_below(size - at < 9 ? size - at : 9);
			evbuffer_add(in, text + at, piece);
			mask_pass(&mask, in, out, at + piece == size);
		}
		CHECK_THAT(took(out, (uint8_t *)expected, size), "%s, %s in %s", first, second,
		           text);
	}
	mask_free(&mask);
}

static void test_websocket(void)
{
	const string_list patterns = { (const char *[]){ "key" }, 1 };
	struct websocket stream = {};
	struct mask mask;

	mask_init(&mask, &patterns);
	evbuffer_add(in, BYTES("\1\1k\211\3key\0\2ey\200\1k\202\0\201\2k"));
	CHECK(websocket_pass(&stream, &mask, in, out) == 0);
	CHECK(took(out, BYTES("\211\3***\1\3***\200\1k\202\0")));
	evbuffer_add(in, BYTES("e\301\0"));
	CHECK_FAILS(websocket_pass(&stream, &mask, in, out), EPROTO, "malformed");
	CHECK(took(out, BYTES("\201\2ke")));
	mask_free(&mask);
}

int main(void)
{
	in = evbuffer_new();
	out = evbuffer_new();
	test_dns();
	test_hello();
	test_other_greetings();
	test_http();
	test_removal();
	test_authority();
	test_mask();
	test_websocket();
	return EXIT_SUCCESS;
}
