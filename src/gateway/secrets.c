#include "gateway/secrets.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <strings.h>

#include "gateway/gateway.h"

#define BASIC "Basic "

enum {
	KEPT_VALUES = 8, /* of each secret: a rotated one may still be valid, and still be echoed */
	MAX_SWAPS = 16,  /* in one request */
	MIN_BASE64_PATTERN = 8,
	MIN_RUN = 16,
};

struct history {
	char *values[KEPT_VALUES]; /* the newest first */
};

static struct history *histories; /* one for each secret */

static char *base64(struct arena *arena, const char *data, size_t size)
{
	unsigned char *text = arena_alloc(arena, size / 3 + 2, 4);

	EVP_EncodeBlock(text, (const unsigned char *)data, (int)size);
	return (char *)text;
}

static const char *basic_credentials(struct arena *arena, const char *login)
{
	return arena_printf(arena, BASIC "%s", base64(arena, login, strlen(login)));
}

/* The USER:PASSWORD of such a header's value, or nullptr. */
static const char *basic_login(struct arena *arena, const char *value)
{
	const size_t size = strlen(value), skipped = strlen(BASIC);
	unsigned char *login;

	if (strncasecmp(value, BASIC, skipped) != 0)
		return nullptr;
	login = arena_alloc(arena, size, 1);
	return EVP_DecodeBlock(login, (const unsigned char *)value + skipped,
	                       (int)(size - skipped)) > 0
	               ? (const char *)login
	               : nullptr;
}

struct patterns {
	struct arena *arena;
	string_list list;
};

static void add_pattern(struct patterns *patterns, const char *pattern)
{
	FOREACH (known, patterns->list)
		if (streq(*known, pattern))
			return;
	*LIST_APPEND(patterns->arena, patterns->list) = pattern;
}

/* Percent-encodes all but letters, digits and `kept`; or, with no `kept`, escapes as JSON may. */
static void add_escaped(struct patterns *patterns, const char *value, const char *kept)
{
	char *text = arena_alloc(patterns->arena, strlen(value) + 1, 3), *end = text;

	for (const unsigned char *next = (const void *)value; *next; next++) {
		if (kept && !isalnum(*next) && !strchr(kept, *next)) {
			end += sprintf(end, "%%%02X", *next);
			continue;
		}
		if (!kept && strchr("\"\\/", *next))
			*end++ = '\\';
		*end++ = (char)*next;
	}
	add_pattern(patterns, text);
}

/* No way of escaping changes letters and digits. A shorter run could be an ordinary word. */
static void add_with_longest_run(struct patterns *patterns, const char *text)
{
	size_t run = 0, longest = 0, end = 0;

	add_pattern(patterns, text);
	for (size_t i = 0; text[i]; i++) {
		run = isalnum((unsigned char)text[i]) ? run + 1 : 0;
		if (run >= longest) {
			longest = run;
			end = i + 1;
		}
	}
	if (longest >= MIN_RUN)
		add_pattern(patterns,
		            arena_strndup(patterns->arena, text + end - longest, longest));
}

/* In base64, the characters that depend on the value alone, at each of its three alignments. */
static void add_spellings(struct patterns *patterns, const char *value)
{
	add_with_longest_run(patterns, value);
	add_escaped(patterns, value, "-._~");
	add_escaped(patterns, value, "-._~/");
	add_escaped(patterns, value, nullptr);
	for (size_t shift = 0; shift < 3; shift++) {
		const char *shifted = arena_printf(patterns->arena, "%*s%s", (int)shift, "", value);
		const size_t first = (shift * 8 + 5) / 6, end = strlen(shifted) * 8 / 6;
		char *text = base64(patterns->arena, shifted, strlen(shifted));

		text[end] = '\0';
		if (end >= first + MIN_BASE64_PATTERN)
			add_with_longest_run(patterns, text + first);
	}
}

static int fetch(const struct policy_secret *secret, const char **out)
{
	const size_t index = (size_t)(secret - gateway.policy.secrets.items);
	struct link_reply reply;
	char **values;

	if (!histories)
		histories = arena_alloc(&gateway.arena, gateway.policy.secrets.count,
		                        sizeof(*histories));
	values = histories[index].values;
	/* The monitor's reason names a file of the host's, which the sandbox must not hear of. */
	if (gateway_ask((struct link_request){ LINK_SECRET, (uint32_t)index }, &reply) < 0)
		return fail(EIO, "the file of the secret %s is missing, empty or malformed",
		            secret->env);
	if (!values[0] || !streq(values[0], reply.text)) {
		free(values[KEPT_VALUES - 1]);
		memmove(values + 1, values, sizeof(char * [KEPT_VALUES - 1]));
		values[0] = allocated(strdup(reply.text));
	}
	*out = values[0];
	return 0;
}

struct swap {
	struct arena *arena;
	const char *placeholder, *value;
	unsigned count;
};

/* Returns `text` itself if it has no placeholder. */
static const char *swap_in(struct swap *swap, const char *text)
{
	const char *found = strstr(text, swap->placeholder);

	if (!found || ++swap->count > MAX_SWAPS)
		return text;
	return arena_printf(swap->arena, "%.*s%s%s", (int)(found - text), text, swap->value,
	                    swap_in(swap, found + strlen(swap->placeholder)));
}

static void swap_in_header(struct swap *swap, struct http_header *header)
{
	const char *login = basic_login(swap->arena, header->value);
	const char *swapped = login ? swap_in(swap, login) : nullptr;

	header->value = swapped != login ? basic_credentials(swap->arena, swapped)
	                                 : swap_in(swap, header->value);
}

bool secrets_apply_to(const struct target *target)
{
	FOREACH (secret, gateway.policy.secrets)
		if (secret_is_for(secret, target))
			return true;
	return false;
}

int secrets_apply(struct http_reader *request, const struct target *target, bool swap,
                  string_list *used)
{
	FOREACH (secret, gateway.policy.secrets) {
		struct swap state = { &request->arena, secret->placeholder };

		if (!secret_is_for(secret, target))
			continue;
		TRY(fetch(secret, &state.value));
		FOREACH (header, request->head.headers)
			if (swap && header->name && strcasecmp(header->name, "Host") != 0)
				swap_in_header(&state, header);
		if (state.count > MAX_SWAPS)
			return fail(E2BIG, "the secret %s is used more than %d times", secret->env,
			            MAX_SWAPS);
		if (state.count > 0)
			*LIST_APPEND(&request->arena, *used) = secret->env;
	}
	return 0;
}

int secrets_proxy_login(struct arena *arena, const char **out)
{
	struct link_reply reply;

	*out = nullptr;
	if (!gateway.policy.network->proxy->credentials_file)
		return 0;
	if (gateway_ask((struct link_request){ LINK_PROXY_LOGIN }, &reply) < 0)
		return fail(EIO,
		            "the file of the proxy's credentials is missing, empty or malformed");
	*out = basic_credentials(arena, reply.text);
	return 0;
}

string_list secrets_patterns(struct arena *arena, const struct target *target)
{
	struct patterns patterns = { arena };

	for (size_t i = 0; histories && i < gateway.policy.secrets.count; i++)
		FOREACH_IN_TABLE (value, histories[i].values)
			if (*value && secret_is_for(&gateway.policy.secrets.items[i], target))
				add_spellings(&patterns, *value);
	return patterns.list;
}
