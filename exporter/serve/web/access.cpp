#include "exporter/serve/web/access.hpp"

#include <crypt.h>

#include <utility>  // Asio 1.22 uses std::exchange without it

#include <asio/ssl/context.hpp>

#include "exporter/config/hosts/lines.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMaxAccessFileBytes = kMiB;

Result<std::shared_ptr<asio::ssl::context>> read_identity(const std::filesystem::path& cert_file,
                                                          const std::filesystem::path& key_file) {
  const auto certificates = read_text_file(cert_file, kMaxAccessFileBytes);
  if (!certificates) return error("web.tls.cert_file: {}", certificates.error());
  const auto key = read_text_file(key_file, kMaxAccessFileBytes);
  if (!key) return error("web.tls.key_file: {}", key.error());

  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  auto* native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  // Without this, OpenSSL asks on the terminal for the pass phrase of an encrypted key.
  SSL_CTX_set_default_passwd_cb(native, [](char*, int, int, void*) { return -1; });

  std::error_code failed;
  if (context->use_certificate_chain(asio::buffer(*certificates), failed)) {
    return error("web.tls.cert_file: {} holds no usable PEM certificate ({})", cert_file.string(),
                 failed.message());
  }
  if (context->use_private_key(asio::buffer(*key), asio::ssl::context::pem, failed) ||
      SSL_CTX_check_private_key(native) != 1) {
    ERR_clear_error();
    return error("web.tls.key_file: {} is not the key of {}, in PEM and without a pass phrase",
                 key_file.string(), cert_file.string());
  }
  return context;
}

struct HashMethod {
  std::string_view prefix;
  size_t last_field;  // its length: the digest, and for bcrypt the salt before it
};

// Leaves out what is quick to guess, and a password in clear, which crypt(3) would take for a DES hash.
constexpr std::array<HashMethod, 6> kHashMethods{
    {{"$2a$", 53}, {"$2b$", 53}, {"$2y$", 53}, {"$5$", 43}, {"$6$", 86}, {"$y$", 43}}};

// crypt_checksalt does not look at the digest, and no password matches a damaged one.
bool is_whole_hash(const std::string& hash, const HashMethod& method) {
  constexpr std::string_view kDigits = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  const size_t start = hash.find_last_not_of(kDigits) + 1;
  return start > method.prefix.size() && hash[start - 1] == '$' && hash.size() - start == method.last_field &&
         ::crypt_checksalt(hash.c_str()) != CRYPT_SALT_INVALID;
}

// No error quotes a line, which may hold a password.
Result<PasswordHashes> read_users(const std::filesystem::path& file) {
  const auto text = read_text_file(file, kMaxAccessFileBytes);
  if (!text) return error("web.basic_auth_file: {}", text.error());
  PasswordHashes users;
  LineReader lines(*text);
  while (const auto line = lines.next_content()) {
    const auto entry = trim(line->text);
    const auto colon = entry.find(':');
    const std::string hash(colon == std::string_view::npos ? "" : trim(entry.substr(colon + 1)));
    const auto* method =
        std::ranges::find_if(kHashMethods, [&](const auto& known) { return hash.starts_with(known.prefix); });
    if (colon == 0 || method == kHashMethods.end()) {
      return error("{}:{}: a line is USER:HASH, with a hash from `htpasswd -nB USER` or `openssl passwd -6`",
                   file.string(), line->number);
    }
    if (!is_whole_hash(hash, *method))
      return error("{}:{}: the hash is cut short or damaged; make it again", file.string(), line->number);
    if (!users.emplace(trim(entry.substr(0, colon)), hash).second)
      return error("{}:{}: this user has an earlier line", file.string(), line->number);
  }
  if (users.empty()) return error("{}: names no user; add one, or remove web.basic_auth_file", file.string());
  return users;
}

}  // namespace

Result<WebAccess> read_web_access(const Config& config) {
  if (config.web_cert_file.empty() != config.web_key_file.empty())
    return error("web.tls needs both cert_file and key_file");
  WebAccess access;
  if (!config.web_cert_file.empty()) {
    auto tls = read_identity(config.web_cert_file, config.web_key_file);
    if (!tls) return pass_on(tls);
    access.tls = std::move(*tls);
  }
  if (!config.web_basic_auth_file.empty()) {
    auto users = read_users(config.web_basic_auth_file);
    if (!users) return pass_on(users);
    access.users = std::move(*users);
  }
  return access;
}

}  // namespace fabricprobe
