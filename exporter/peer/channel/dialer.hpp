#pragma once

#include <unordered_map>

#include "exporter/config/hosts/members.hpp"
#include "exporter/host/ports/interfaces.hpp"
#include "exporter/host/threads/workers.hpp"
#include "exporter/peer/channel/channel.hpp"
#include "probe/hardware/selector.hpp"

namespace fabricprobe {

struct DialSettings {
  uint16_t port = 0;
  std::vector<Key> keys;
  Selector interfaces;
};

// Finds the control path to a peer by trying its addresses, and remembers the one that worked.
class Dialer {
 public:
  Dialer(asio::io_context& loop, Workers& workers) : loop_(loop), workers_(workers) {}

  void configure(DialSettings settings);
  void set_interfaces(std::vector<Interface> interfaces) { interfaces_ = std::move(interfaces); }
  // Those that peers may try.
  std::vector<std::string> own_addresses() const;
  // Addresses that a peer has told are tried after those of its name.
  void learn(const Hello& hello);
  void keep_only(const Members& members);

  // Reaches the node that `greeting` is for. The problem says what happened at each address.
  Async<Attempt<Call>> dial(Hello greeting);
  // The same, to whichever node answers at `host`.
  Async<Attempt<Call>> dial_host(std::string host, Hello greeting);

 private:
  struct Contact {
    std::optional<Address> worked;
    std::vector<Address> told;
    uint16_t port = 0;
    uint8_t first_key = 0;
  };
  struct Race;

  Async<std::vector<Address>> candidates(std::string host, Race& race);
  Async<> attempt(std::shared_ptr<Race> race, Address address);
  Async<Call> greet(Race& race, Address address, Key key);
  Async<> run(std::shared_ptr<Race> race, Address address);

  asio::io_context& loop_;
  Workers& workers_;
  DialSettings settings_;
  std::vector<Interface> interfaces_;
  std::unordered_map<std::string, Contact> contacts_;
};

}  // namespace fabricprobe
