#include "exporter/serve/web/password_check.hpp"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <asio/post.hpp>
#include <restinio/utils/base64.hpp>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostPassed = 1024;
constexpr size_t kMostWaiting = 16;
constexpr ptrdiff_t kMostWaitingPerAddress = 4;
// Guessing must not take a core from a job: with this, it gets a quarter of one at most.
constexpr int kRestPerFailedHash = 3;

bool password_matches(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* result = ::crypt_r(password.c_str(), hash.c_str(), scratch.get());
  return result != nullptr && std::strlen(result) == hash.size() &&
         CRYPTO_memcmp(result, hash.data(), hash.size()) == 0;
}

// "USER:PASSWORD", or nothing.
std::string credentials_in(std::string_view authorization) {
  const auto words = split(authorization, " ");
  if (words.size() != 2 || lower(words[0]) != "basic") return {};
  auto decoded = restinio::utils::base64::try_decode(words[1]);
  // crypt(3) would ignore what follows a NUL.
  return decoded && !decoded->contains('\0') ? std::move(*decoded) : std::string();
}

}  // namespace

// With the hash in it, a changed line of the file ends the old password. With the address in it, a stranger
// cannot try passwords at the speed of this look-up.
std::string PasswordCheck::Visitor::quick_digest(const std::string& hash) const {
  const auto input = fmt::format("{} {} {}", hash, address, password);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(input.data()), input.size(), digest.data()) == nullptr)
    throw std::runtime_error("OpenSSL has no SHA-256");
  return {digest.begin(), digest.end()};
}

void PasswordCheck::check(std::string_view authorization, std::string address, Decided decided) {
  const auto credentials = credentials_in(authorization);
  const auto colon = credentials.find(':');
  Visitor visitor{std::move(address), credentials.substr(0, colon), credentials.substr(colon + 1),
                  std::move(decided)};
  if (knows(visitor)) {
    visitor.decided(Entry::granted);
  } else if (colon == std::string::npos) {
    visitor.decided(Entry::denied);
  } else if (waiting_.size() == kMostWaiting ||
             std::ranges::count(waiting_, visitor.address, &Visitor::address) == kMostWaitingPerAddress) {
    visitor.decided(Entry::crowded);
  } else {
    waiting_.push_back(std::move(visitor));
    if (!occupied_) hash_next();
  }
}

bool PasswordCheck::knows(const Visitor& visitor) const {
  if (users_.empty()) return true;
  const auto user = users_.find(visitor.user);
  return user != users_.end() && passed_.contains(visitor.quick_digest(user->second));
}

void PasswordCheck::hash_next() {
  for (; !waiting_.empty() && knows(waiting_.front()); waiting_.pop_front())
    waiting_.front().decided(Entry::granted);
  occupied_ = !waiting_.empty();
  if (!occupied_) return;

  // An unknown name costs a hash too, so that the time does not tell which names exist.
  const auto user = users_.find(waiting_.front().user);
  const auto& stored = (user == users_.end() ? users_.begin() : user)->second;
  hasher_ = std::jthread([this, hash = stored, password = waiting_.front().password] {
    const auto began = Clock::now();
    const bool matches = password_matches(password, hash);
    asio::post(loop_, [this, hash, matches, took = Clock::now() - began] { hashed(hash, matches, took); });
  });
}

void PasswordCheck::hashed(const std::string& hash, bool matches, Duration took) {
  const auto visitor = std::move(waiting_.front());
  waiting_.pop_front();
  const auto user = users_.find(visitor.user);
  const bool granted = matches && user != users_.end() && user->second == hash;
  if (granted && passed_.size() == kMostPassed) passed_.clear();
  if (granted) passed_.insert(visitor.quick_digest(hash));
  visitor.decided(granted ? Entry::granted : Entry::denied);
  rest_.expires_after(granted ? 0s : kRestPerFailedHash * took);
  rest_.async_wait([this](std::error_code cancelled) {
    if (!cancelled) hash_next();
  });
}

}  // namespace fabricprobe
