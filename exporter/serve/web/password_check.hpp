#pragma once

#include <utility>  // Asio 1.22 uses std::exchange without it

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <deque>
#include <functional>
#include <set>
#include <thread>

#include "exporter/serve/web/access.hpp"

namespace fabricprobe {

enum class Entry : uint8_t { granted, denied, crowded };

// Checks HTTP basic authentication. Password hashes are slow by design, so they run off the loop, one at a
// time, and a password that has passed is known at once when it comes from that address again.
class PasswordCheck {
 public:
  using Decided = std::function<void(Entry)>;

  explicit PasswordCheck(asio::io_context& loop) : loop_(loop), rest_(loop) {}

  void set_users(PasswordHashes users) { users_ = std::move(users); }
  // `decided` is called on the loop, now or later.
  void check(std::string_view authorization, std::string address, Decided decided);

 private:
  struct Visitor {
    std::string address;
    std::string user;
    std::string password;
    Decided decided;

    std::string quick_digest(const std::string& hash) const;
  };

  bool knows(const Visitor& visitor) const;
  void hash_next();
  void hashed(const std::string& hash, bool matches, Duration took);

  asio::io_context& loop_;
  PasswordHashes users_;
  std::set<std::string> passed_;  // quick digests
  std::deque<Visitor> waiting_;
  bool occupied_ = false;  // with a hash, or with the rest after one
  asio::steady_timer rest_;
  std::jthread hasher_;
};

}  // namespace fabricprobe
