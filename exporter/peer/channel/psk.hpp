#pragma once

#include <openssl/ssl.h>

#include <vector>

#include "exporter/config/settings/keys.hpp"

namespace fabricprobe {

// TLS 1.3 with an external pre-shared key and ECDHE. No certificates, tickets or early data.
void require_psk(SSL_CTX* context);

// A client offers the first key, and a server accepts any. `keys` must outlive the handshake.
void use_keys(SSL* connection, const std::vector<Key>& keys);

// Whether the finished handshake rests on one of the keys. A server could answer with a certificate instead,
// so nothing may be sent before this is checked.
bool proved_key(SSL* connection);

}  // namespace fabricprobe
