#include "gateway/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <mutex>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "policy/hosts.hpp"
#include "policy/proxy.hpp"

namespace cordon::gateway {

template <class T, auto release>
struct Release {
  void operator()(T* object) const { release(object); }
};

namespace {

template <class T, auto release>
using Owned = std::unique_ptr<T, Release<T, release>>;

using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;
using Context = Owned<SSL_CTX, SSL_CTX_free>;
using Buffer = Owned<BIO, BIO_free>;

void must(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(cat("cannot set up TLS: ", reason != nullptr ? reason : "no memory"));
}

Key make_key() {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  must(key != nullptr);
  return key;
}

/// Without an issuer it signs itself. Python's strict mode wants the two key identifiers.
Certificate issue(EVP_PKEY* key, X509* issuer, EVP_PKEY* issuers_key,
                  std::vector<std::pair<int, std::string>> extensions) {
  constexpr long day = 86'400;
  Certificate made(X509_new());
  must(made != nullptr);
  const std::string id = host::new_id();
  const std::string name = cat("Cordon sandbox ", issuer == nullptr ? "authority " : "host ", id);
  if (issuer == nullptr) issuer = made.get();
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made.get()),
                          to_number<std::uint64_t>(id, 16).value_or(1));
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -day);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), 366 * day);
  must(X509_NAME_add_entry_by_NID(X509_get_subject_name(made.get()), NID_commonName, MBSTRING_ASC,
                                  reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                  0) == 1 &&
       X509_set_issuer_name(made.get(), X509_get_subject_name(issuer)) == 1 &&
       X509_set_pubkey(made.get(), key) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made.get(), nullptr, nullptr, 0);
  append(extensions,
         {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    must(extension && X509_add_ext(made.get(), extension.get(), -1) == 1);
  }
  must(X509_sign(made.get(), issuers_key, EVP_sha256()) > 0);
  return made;
}

/// The executable may carry an OpenSSL that was built for another distribution's folders.
std::string hosts_store() {
  if (const auto named = host::variable("SSL_CERT_FILE")) return *named;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (host::status_of(path)) return path;
  }
  return X509_get_default_cert_file();
}

/// Only certificates: such a file may hold a key too.
void read_certificates(const std::string& path, std::vector<Certificate>& all) {
  const Buffer file(BIO_new_file(path.c_str(), "r"));
  while (X509* next = file ? PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr) : nullptr)
    all.emplace_back(next);
  ERR_clear_error();
}

/// As above, but without parsing them, which takes most of the time.
void copy_certificates(const std::string& path, BIO* out) {
  const Buffer file(BIO_new_file(path.c_str(), "r"));
  unsigned char* bytes = nullptr;
  long size = 0;
  while (file && PEM_bytes_read_bio(&bytes, &size, nullptr, PEM_STRING_X509, file.get(), nullptr,
                                    nullptr) == 1) {
    PEM_write_bio(out, PEM_STRING_X509, "", bytes, size);
    OPENSSL_free(bytes);
  }
  ERR_clear_error();
}

std::string content_of(const Buffer& buffer) {
  BUF_MEM* memory = nullptr;
  BIO_get_mem_ptr(buffer.get(), &memory);
  return {memory->data, memory->length};
}

/// Java trusts an entry only if it has this attribute of Oracle's.
void write_for_java(const std::vector<Certificate>& all, BIO* out) {
  STACK_OF(PKCS12_SAFEBAG)* bags = nullptr;
  STACK_OF(PKCS7)* safes = nullptr;
  bool is_whole = true;
  for (const Certificate& certificate : all) {
    PKCS12_SAFEBAG* bag = PKCS12_add_cert(&bags, certificate.get());
    is_whole = is_whole && bag != nullptr &&
               PKCS12_add1_attr_by_txt(
                   bag, "2.16.840.1.113894.746875.1.1", V_ASN1_OBJECT,
                   reinterpret_cast<unsigned char*>(OBJ_nid2obj(NID_anyExtendedKeyUsage)), -1) == 1;
  }
  is_whole = is_whole && PKCS12_add_safe(&safes, bags, -1, 0, nullptr) == 1;
  const Owned<PKCS12, PKCS12_free> store(is_whole ? PKCS12_add_safes(safes, 0) : nullptr);
  sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
  sk_PKCS7_pop_free(safes, PKCS7_free);
  must(store && i2d_PKCS12_bio(out, store.get()) == 1);
}

Context make_context(const SSL_METHOD* method) {
  Context context(SSL_CTX_new(method));
  must(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  // HTTP's own framing tells a message that was cut short.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

}  // namespace

struct Certificates::State {
  std::string ca_file;
  Key authoritys_key = make_key();
  Certificate authority = issue(authoritys_key.get(), nullptr, authoritys_key.get(),
                                {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                 {NID_key_usage, "critical,keyCertSign,cRLSign"}});
  Key servers_key = make_key();
  Context server = make_context(TLS_server_method());
  std::once_flag client_is_made;
  Context client;
};

Certificates::Certificates(std::string ca_file) : state_(std::make_unique<State>()) {
  state_->ca_file = std::move(ca_file);
}

Certificates::~Certificates() = default;

std::map<std::string, std::string> Certificates::trust_files(bool meet_real_servers) const {
  std::vector<Certificate> all;
  all.emplace_back(X509_dup(state_->authority.get()));
  if (meet_real_servers) read_certificates(hosts_store(), all);
  const Buffer pem(BIO_new(BIO_s_mem()));
  const Buffer java(BIO_new(BIO_s_mem()));
  for (const Certificate& certificate : all)
    must(PEM_write_bio_X509(pem.get(), certificate.get()) == 1);
  write_for_java(all, java.get());
  const std::string trusted = content_of(pem);
  if (!meet_real_servers) copy_certificates(hosts_store(), pem.get());
  return {{policy::trusted_pem, trusted},
          {policy::trusted_for_java, content_of(java)},
          {policy::trusted_by_system, content_of(pem)}};
}

Tls Certificates::as_server(const std::string& host) {
  const Certificate certificate =
      issue(state_->servers_key.get(), state_->authority.get(), state_->authoritys_key.get(),
            {{NID_basic_constraints, "critical,CA:FALSE"},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth"},
             {NID_subject_alt_name, cat(policy::is_address(host) ? "IP:" : "DNS:", host)}});
  Tls tls(SSL_new(state_->server.get()));
  must(tls && SSL_use_certificate(tls.get(), certificate.get()) == 1 &&
       SSL_use_PrivateKey(tls.get(), state_->servers_key.get()) == 1);
  SSL_set_accept_state(tls.get());
  return tls;
}

Tls Certificates::as_client(const std::string& host) {
  std::call_once(state_->client_is_made, [this] {
    state_->client = make_context(TLS_client_method());
    SSL_CTX* client = state_->client.get();
    SSL_CTX_set_verify(client, SSL_VERIFY_PEER, nullptr);
    // A company may hand out only the intermediate authority that signs its servers.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(client), X509_V_FLAG_PARTIAL_CHAIN);
    // On macOS, the folder that OpenSSL was built for is not the system's.
    if (host::is_linux()) SSL_CTX_set_default_verify_dir(client);
    SSL_CTX_load_verify_file(client, hosts_store().c_str());
    ERR_clear_error();
    must(state_->ca_file.empty() || SSL_CTX_load_verify_file(client, state_->ca_file.c_str()) == 1);
  });
  Tls tls(SSL_new(state_->client.get()));
  must(tls != nullptr);
  must(policy::is_address(host)
           ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls.get()), host.c_str()) == 1
           : SSL_set1_host(tls.get(), host.c_str()) == 1 &&
                 SSL_set_tlsext_host_name(tls.get(), host.c_str()) == 1);
  SSL_set_connect_state(tls.get());
  return tls;
}

}  // namespace cordon::gateway
