#include "gateway/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "gateway/authority.h"

enum {
	MAX_BUNDLE_SIZE = 16 << 20
};

static SSL_CTX *as_server, *as_client;

/* Parsing takes tens of milliseconds, so that waits for the first connection. */
static struct arena bundle_arena;
static LIST(struct buffer) bundles;

int tls_fail(const char *action)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return fail(EPROTO, "%s: %s", action, reason ? reason : "the connection has ended");
}

static int read_bundle(const char *path)
{
	return file_read(&bundle_arena, AT_FDCWD, path, MAX_BUNDLE_SIZE,
	                 LIST_APPEND(&bundle_arena, bundles));
}

int tls_init(int bundle)
{
	const char *roots = X509_get_default_cert_file();

	if (!OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr))
		return tls_fail("start OpenSSL");
	if (access(roots, F_OK) == 0)
		TRY(read_bundle(roots));
	FOREACH (path, gateway.policy.network->extra_cas)
		TRY(read_bundle(*path));
	return authority_create(bundle);
}

static void trust_bundles(X509_STORE *store)
{
	FOREACH (bundle, bundles) {
		BIO *text = allocated(BIO_new_mem_buf(bundle->data, (int)bundle->size));

		for (X509 *root; (root = PEM_read_bio_X509_AUX(text, nullptr, nullptr, nullptr));
		     X509_free(root))
			X509_STORE_add_cert(store, root);
		BIO_free(text);
	}
	ERR_clear_error();
	arena_free(&bundle_arena);
}

static int choose_protocol(SSL *, const unsigned char **chosen, unsigned char *size,
                           const unsigned char *offered, unsigned offered_size, void *)
{
	static const unsigned char spoken[] = "\x08http/1.1";

	return SSL_select_next_proto((unsigned char **)chosen, size, spoken, sizeof(spoken) - 1,
	                             offered, offered_size) == OPENSSL_NPN_NEGOTIATED
	               ? SSL_TLSEXT_ERR_OK
	               : SSL_TLSEXT_ERR_NOACK;
}

/* HTTP's own framing shows a message that was cut short, and many peers send no close_notify. */
static SSL_CTX *new_context(const SSL_METHOD *method)
{
	SSL_CTX *context = allocated(SSL_CTX_new(method));

	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
	                                     SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
	                                  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_read_ahead(context, true);
	return context;
}

int tls_as_server(const struct connection *connection, SSL **out)
{
	if (!as_server) {
		as_server = new_context(TLS_server_method());
		SSL_CTX_set_alpn_select_cb(as_server, choose_protocol, nullptr);
	}
	*out = allocated(SSL_new(as_server));
	SSL_set_accept_state(*out);
	if (!SSL_set_fd(*out, connection->client.fd))
		return tls_fail("start TLS");
	return authority_vouch(*out, connection->host, connection->target.name);
}

int tls_as_client(const struct connection *connection, SSL **out)
{
	if (!as_client) {
		as_client = new_context(TLS_client_method());
		SSL_CTX_set_verify(as_client, SSL_VERIFY_PEER, nullptr);
		trust_bundles(SSL_CTX_get_cert_store(as_client));
	}
	*out = allocated(SSL_new(as_client));
	SSL_set_connect_state(*out);
	SSL_set_hostflags(*out, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	if (!SSL_set_fd(*out, connection->server.fd) || !SSL_set1_host(*out, connection->host) ||
	    (connection->target.name && !SSL_set_tlsext_host_name(*out, connection->host)))
		return tls_fail("start TLS");
	return 0;
}
