#include "gateway/authority.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "gateway/gateway.h"
#include "gateway/tls.h"

enum {
	DAY_S = 24 * 60 * 60,
	AUTHORITY_DAYS = 3650,
	SERVER_DAYS = 390,
	SERIAL_BITS = 127,
	CACHED = 32,
};

struct extension {
	int id;
	const char *value;
};

static EVP_PKEY *authority_key, *server_key;
static X509 *authority;

static struct cached {
	char *host;
	X509 *certificate;
} cache[CACHED];
static size_t next_cached;

static bool set_serial(X509 *certificate)
{
	BIGNUM *serial = BN_new();
	const bool ok = serial &&
	                BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
	                BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));

	BN_free(serial);
	return ok;
}

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
	X509V3_CTX context = {};
	bool ok = true;

	X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
	for (; ok && extensions->value; extensions++) {
		X509_EXTENSION *made =
			X509V3_EXT_conf_nid(nullptr, &context, extensions->id, extensions->value);

		ok = made && X509_add_ext(certificate, made, -1);
		X509_EXTENSION_free(made);
	}
	return ok;
}

/* The first certificate signs itself. Returns nullptr on failure. */
static X509 *issue(EVP_PKEY *key, const char *subject, long days,
                   const struct extension *extensions)
{
	X509 *certificate = allocated(X509_new()), *issuer = authority ? authority : certificate;

	if (key && X509_set_version(certificate, X509_VERSION_3) && set_serial(certificate) &&
	    X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_S) &&
	    X509_gmtime_adj(X509_getm_notAfter(certificate), days * DAY_S) &&
	    X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_organizationName,
	                               MBSTRING_ASC, (const unsigned char *)subject, -1, -1, 0) &&
	    X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
	    X509_set_pubkey(certificate, key) && add_extensions(certificate, issuer, extensions) &&
	    X509_sign(certificate, authority_key, EVP_sha256()))
		return certificate;
	X509_free(certificate);
	return nullptr;
}

int authority_create(int bundle)
{
	static const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign" },
		{ NID_subject_key_identifier, "hash" },
		{},
	};
	BIO *out = allocated(BIO_new_fd(bundle, BIO_CLOSE));
	bool ok;

	authority_key = EVP_EC_gen("P-256");
	authority = issue(authority_key, "agentbox sandbox CA", AUTHORITY_DAYS, extensions);
	ok = authority && BIO_puts(out, "\n") > 0 && PEM_write_bio_X509(out, authority);
	BIO_free(out);
	return ok ? 0 : tls_fail("make the sandbox's CA");
}

static X509 *certificate_for(const char *host, bool is_name)
{
	autofree char *alternative_name = xasprintf("%s:%s", is_name ? "DNS" : "IP", host);
	const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_authority_key_identifier, "keyid" },
		{ NID_subject_alt_name, alternative_name },
		{},
	};
	struct cached *place;

	FOREACH_IN_TABLE (cached, cache)
		if (cached->certificate && streq(cached->host, host) &&
		    X509_cmp_current_time(X509_get0_notAfter(cached->certificate)) > 0)
			return cached->certificate;
	if (!server_key)
		server_key = EVP_EC_gen("P-256");
	place = &cache[next_cached++ % CACHED];
	free(place->host);
	X509_free(place->certificate);
	*place = (struct cached){ allocated(strdup(host)),
		                  issue(server_key, "agentbox gateway", SERVER_DAYS, extensions) };
	return place->certificate;
}

int authority_vouch(SSL *tls, const char *host, bool is_name)
{
	X509 *certificate = authority ? certificate_for(host, is_name) : nullptr;

	if (!certificate || !SSL_use_certificate(tls, certificate) ||
	    !SSL_use_PrivateKey(tls, server_key))
		return tls_fail("make a certificate");
	return 0;
}
