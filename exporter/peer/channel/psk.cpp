#include "exporter/peer/channel/psk.hpp"

#include <array>
#include <string_view>

namespace fabricprobe {
namespace {

constexpr const char* kSuiteName = "TLS_AES_128_GCM_SHA256";
constexpr std::array<unsigned char, 2> kSuiteId{0x13, 0x01};

int keys_slot() {
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

const std::vector<Key>& keys_of(SSL* connection) {
  return *static_cast<const std::vector<Key>*>(SSL_get_ex_data(connection, keys_slot()));
}

SSL_SESSION* session_from(SSL* connection, const Key& key) {
  SSL_SESSION* session = SSL_SESSION_new();
  if (session != nullptr && SSL_SESSION_set1_master_key(session, key.bytes.data(), key.bytes.size()) == 1 &&
      SSL_SESSION_set_cipher(session, SSL_CIPHER_find(connection, kSuiteId.data())) == 1 &&
      SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1) {
    return session;
  }
  SSL_SESSION_free(session);
  return nullptr;
}

int offer_key(SSL* connection, const EVP_MD*, const unsigned char** identity, size_t* size,
              SSL_SESSION** session) {
  // OpenSSL copies the identity as soon as this returns.
  thread_local std::string id;
  const auto& key = keys_of(connection).front();
  id = key.id();
  *identity = reinterpret_cast<const unsigned char*>(id.data());
  *size = id.size();
  *session = session_from(connection, key);
  return *session != nullptr ? 1 : 0;
}

int find_key(SSL* connection, const unsigned char* identity, size_t size, SSL_SESSION** session) {
  *session = nullptr;
  for (const auto& key : keys_of(connection)) {
    if (*session == nullptr && key.id() == std::string_view(reinterpret_cast<const char*>(identity), size)) {
      *session = session_from(connection, key);
    }
  }
  return *session != nullptr ? 1 : 0;
}

}  // namespace

void require_psk(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_ciphersuites(context, kSuiteName);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ALLOW_NO_DHE_KEX);

  SSL_CTX_set_psk_use_session_callback(context, offer_key);
  SSL_CTX_set_psk_find_session_callback(context, find_key);
}

void use_keys(SSL* connection, const std::vector<Key>& keys) {
  SSL_set_ex_data(connection, keys_slot(), const_cast<std::vector<Key>*>(&keys));
}

bool proved_key(SSL* connection) { return SSL_session_reused(connection) == 1; }

}  // namespace fabricprobe
