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
};

struct history {
	char *values[KEPT_VALUES]; /* the newest first */
};

static struct history *histories; /* one for each secret, and then the proxy's */
static struct arena pattern_arena;
static string_list patterns;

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

/* The USER:PASSWORD of such a header's value, or NULL. */
static const char *basic_login(struct arena *arena, const char *value)
{
	const size_t size = strlen(value), skipped = strlen(BASIC);
	unsigned char *login;

	if (strncasecmp(value, BASIC, skipped) != 0)
		return NULL;
	login = arena_alloc(arena, size, 1);
	return EVP_DecodeBlock(login, (const unsigned char *)value + skipped,
	                       (int)(size - skipped)) > 0
	               ? (const char *)login
	               : NULL;
}

static const char *escape(const char *value, bool for_url)
{
	char *text = arena_alloc(&pattern_arena, strlen(value) + 1, 3), *end = text;

	for (const unsigned char *next = (const void *)value; *next; next++) {
		if (for_url && !isalnum(*next) && !strchr("-._~", *next)) {
			end += sprintf(end, "%%%02X", *next);
			continue;
		}
		if (!for_url && strchr("\"\\/", *next))
			*end++ = '\\';
		*end++ = (char)*next;
	}
	return text;
}

static void add_pattern(const char *pattern)
{
	FOREACH (known, patterns)
		if (streq(*known, pattern))
			return;
	*LIST_APPEND(&pattern_arena, patterns) = pattern;
}

/* In base64, the characters that depend on the value alone, at each of its three alignments. */
static void add_patterns(const char *value)
{
	add_pattern(value);
	add_pattern(escape(value, true));
	add_pattern(escape(value, false));
	for (size_t shift = 0; shift < 3; shift++) {
		const char *shifted = arena_printf(&pattern_arena, "%*s%s", (int)shift, "", value);
		const size_t first = (shift * 8 + 5) / 6, end = strlen(shifted) * 8 / 6;
		char *text = base64(&pattern_arena, shifted, strlen(shifted));

		text[end] = '\0';
		if (end >= first + MIN_BASE64_PATTERN)
			add_pattern(text + first);
	}
}

static void remember(struct history *history, const char *value)
{
	const size_t count = gateway.policy.secrets.count + 1;

	free(history->values[KEPT_VALUES - 1]);
	memmove(history->values + 1, history->values, sizeof(char * [KEPT_VALUES - 1]));
	history->values[0] = allocated(strdup(value));
	arena_free(&pattern_arena);
	patterns = (string_list){ 0 };
	for (const struct history *each = histories; each < histories + count; each++)
		FOREACH_IN_TABLE (kept, each->values)
			if (*kept)
				add_patterns(*kept);
}

static int fetch(enum link_request_kind kind, size_t index, const char **out)
{
	struct link_reply reply;

	if (!histories)
		histories = arena_alloc(&gateway.arena, gateway.policy.secrets.count + 1,
		                        sizeof(*histories));
	TRY(gateway_ask((struct link_request){ kind, (uint32_t)index }, &reply));
	if (!histories[index].values[0] || !streq(histories[index].values[0], reply.text))
		remember(&histories[index], reply.text);
	*out = histories[index].values[0];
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
	const char *swapped = login ? swap_in(swap, login) : NULL;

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
		/* The reason names a file of the host's, which is not for the sandbox to hear of.
		 */
		if (fetch(LINK_SECRET, (size_t)(secret - gateway.policy.secrets.items),
		          &state.value) < 0)
			return fail(EIO, "the file of the secret %s is missing, empty or malformed",
			            secret->env);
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
	const char *login;

	*out = NULL;
	if (!gateway.policy.network->proxy->credentials_file)
		return 0;
	if (fetch(LINK_PROXY_LOGIN, gateway.policy.secrets.count, &login) < 0)
		return fail(EIO,
		            "the file of the proxy's credentials is missing, empty or malformed");
	*out = basic_credentials(arena, login);
	return 0;
}

const string_list *secrets_patterns(void)
{
	return &patterns;
}
