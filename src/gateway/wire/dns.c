#include "gateway/wire/dns.h"

#include "gateway/wire/cursor.h"

enum {
	IS_RESPONSE = 0x8000,
	OPCODE = 0x7800,
	IS_AUTHORITATIVE = 0x0400,
	WANTS_RECURSION = 0x0100,
	OFFERS_RECURSION = 0x0080,
	POINTER_TO_QUESTION = 0xc000 | NS_HFIXEDSZ,
	TTL_S = 60,
};

/* A first name has nothing to point back to, so compression is an error. */
static bool read_name(struct cursor *in, char *name)
{
	size_t length = 0;

	for (struct cursor label; (label = cursor_counted(in, 1)).left > 0;) {
		if (label.left > NS_MAXLABEL || length + 1 + label.left > POLICY_MAX_NAME + !length)
			return false;
		if (length > 0)
			name[length++] = '.';
		for (size_t i = 0; i < label.left; i++)
			name[length++] =
				(char)(label.next[i] && label.next[i] != '.' ? label.next[i] : '?');
	}
	return true;
}

int dns_read_query(const uint8_t *message, size_t size, struct dns_query *out)
{
	struct cursor in = { message, size }, header = cursor_take(&in, NS_HFIXEDSZ);
	const uint64_t flags = cursor_number(&header, 4), questions = cursor_number(&header, 2);
	uint64_t class;

	*out = (struct dns_query){ .size = NS_HFIXEDSZ };
	if (header.overrun || flags & IS_RESPONSE)
		return -1;
	if (flags & OPCODE)
		return ns_r_notimpl;
	if (questions != 1 || !read_name(&in, out->name))
		return ns_r_formerr;
	out->type = (uint16_t)cursor_number(&in, 2);
	class = cursor_number(&in, 2);
	if (in.overrun)
		return ns_r_formerr;
	out->size = size - in.left;
	return class == ns_c_in ? ns_r_noerror : ns_r_refused;
}

static uint8_t *put_words(uint8_t *out, const unsigned *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*out++ = (uint8_t)(words[i] >> 8);
		*out++ = (uint8_t)words[i];
	}
	return out;
}

size_t dns_write_answer(const uint8_t *message, const struct dns_query *query, int code,
                        const struct in_addr *address, uint8_t out[static NS_PACKETSZ])
{
	static const unsigned record[] = { POINTER_TO_QUESTION, ns_t_a, ns_c_in, 0, TTL_S,
		                           sizeof(*address) };
	const unsigned header[] = {
		IS_RESPONSE | IS_AUTHORITATIVE | OFFERS_RECURSION | (unsigned)code |
			((unsigned)message[2] << 8 & (OPCODE | WANTS_RECURSION)),
		query->size > NS_HFIXEDSZ,
		address != nullptr,
		0,
		0,
	};
	uint8_t *end = mempcpy(out, message, query->size);

	put_words(out + NS_INT16SZ, header, ARRAY_SIZE(header));
	if (address)
		end = mempcpy(put_words(end, record, ARRAY_SIZE(record)), address,
		              sizeof(*address));
	return (size_t)(end - out);
}
