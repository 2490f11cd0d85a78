#include "exporter/peer/channel/dialer.hpp"

#include <fmt/format.h>

#include "exporter/config/hosts/host_name.hpp"

namespace fabricprobe {
namespace {

// An address that says nothing for this long gets company; it is not given up.
constexpr Duration kHeadStart = 300ms;
constexpr Duration kAttemptPatience = 2s;
constexpr Duration kResolverPatience = 3s;
constexpr size_t kMostAddresses = 24;

// Whether the control channel may reach `address`, going by this host's routes.
Result<void> usable(const Address& address, const std::vector<Interface>& interfaces,
                    const Selector& allowed) {
  const auto source = source_address_for(address);
  if (!source) return error("no route");
  const auto interface = std::ranges::find(interfaces, *source, &Interface::address);
  if (interface != interfaces.end() && !interface->loopback && !allowed.matches(interface->name)) {
    return error("the route is through {}, which control.interfaces leaves out", interface->name);
  }
  return {};
}

}  // namespace

// The attempts of one dial, which run side by side until one wins.
struct Dialer::Race {
  explicit Race(asio::io_context& loop) : progress(loop) {}

  std::string host;
  uint16_t port = 0;
  Hello greeting;
  Signal progress;
  std::vector<Address> tried;
  int running = 0;
  std::optional<Call> winner;
  Reason reason = Reason::peer_away;
  std::vector<std::string> notes;
};

void Dialer::configure(DialSettings settings) {
  if (settings.interfaces != settings_.interfaces) {
    for (auto& [host, contact] : contacts_) contact.worked.reset();
  }
  settings_ = std::move(settings);
}

std::vector<std::string> Dialer::own_addresses() const {
  std::vector<std::string> addresses;
  for (const auto& interface : interfaces_) {
    if (interface.loopback || is_link_local(interface.address) ||
        !settings_.interfaces.matches(interface.name))
      continue;
    if (addresses.size() < kMostAddresses) addresses.push_back(to_string(interface.address));
  }
  return addresses;
}

void Dialer::learn(const Hello& hello) {
  std::vector<Address> told;
  told.reserve(std::min(hello.addresses.size(), kMostAddresses));
  for (const auto& text : hello.addresses) {
    if (const auto address = parse_address(text); address && told.size() < kMostAddresses)
      told.push_back(*address);
  }
  contacts_[hello.node.name].told = std::move(told);
  contacts_[hello.node.name].port = hello.control_port;
}

void Dialer::keep_only(const Members& members) {
  std::erase_if(contacts_, [&](const auto& contact) { return !members.find(contact.first); });
}

Async<Call> Dialer::greet(Race& race, Address address, Key key) {
  const auto channel = std::make_shared<Channel>(asio::ip::tcp::socket(loop_));
  Call call{.channel = channel, .address = address};
  const asio::ip::tcp::endpoint endpoint(asio::ip::make_address(to_string(address)), race.port);
  co_await channel->connect(endpoint, key, Clock::now() + kAttemptPatience);

  const auto sent = race.greeting.time = std::chrono::system_clock::now();
  co_await call.channel->send(race.greeting);
  call.hello = co_await call.channel->expect<Hello>(kAttemptPatience);
  call.clock_offset = call.hello.time - (sent + (std::chrono::system_clock::now() - sent) / 2);
  if (!race.greeting.to.empty() && !same_host(call.hello.node.name, race.greeting.to)) {
    throw ChannelError({Reason::peer_away, fmt::format("{} answers there", call.hello.node.name)});
  }
  co_return call;
}

Async<> Dialer::attempt(std::shared_ptr<Race> race, Address address) {
  const auto keys = settings_.keys;
  const size_t first_key = contacts_[race->host].first_key;
  // During a rotation, the peer may know either key.
  for (size_t i = 0; i < keys.size() && !race->winner; ++i) {
    const auto index = (first_key + i) % keys.size();
    try {
      auto call = co_await greet(*race, address, keys[index]);
      if (race->winner) break;
      race->winner = std::move(call);
      contacts_[race->host].worked = address;
      contacts_[race->host].first_key = index;
    } catch (const ChannelError& failed) {
      if (failed.problem.reason == Reason::key_mismatch && i + 1 < keys.size()) continue;
      if (failed.problem.reason != Reason::peer_away) race->reason = failed.problem.reason;
      race->notes.push_back(fmt::format("{}: {}", to_string(address), failed.what()));
      break;
    }
  }
  --race->running;
  race->progress.raise();
}

Async<> Dialer::run(std::shared_ptr<Race> race, Address address) {
  if (race->winner || race->tried.size() == kMostAddresses || std::ranges::contains(race->tried, address))
    co_return;
  race->tried.push_back(address);
  ++race->running;
  detach(loop_, attempt(race, address));
  co_await race->progress.wait(Clock::now() + kHeadStart);
}

Async<std::vector<Address>> Dialer::candidates(std::string host, Race& race) {
  struct Found {
    std::vector<Address> addresses;
    std::vector<std::string> notes;
  };
  auto look = [host, told = contacts_[host].told, interfaces = interfaces_, allowed = settings_.interfaces] {
    Found found;
    const auto resolved = resolve(host);
    if (!resolved) found.notes.push_back(resolved.error());
    auto all = resolved.value_or(std::vector<Address>());
    all.insert(all.end(), told.begin(), told.end());
    for (const auto& address : all) {
      if (const auto fit = usable(address, interfaces, allowed)) {
        found.addresses.push_back(address);
      } else {
        found.notes.push_back(fmt::format("{}: {}", to_string(address), fit.error()));
      }
    }
    // A bridge address that this host has too most likely leads back here.
    std::ranges::stable_partition(found.addresses, [&](const Address& address) {
      return !std::ranges::contains(interfaces, address, &Interface::address);
    });
    return found;
  };
  const auto lookup = workers_.run(std::move(look));
  auto found = co_await lookup.get(Clock::now() + kResolverPatience);
  if (!found) found = Found{contacts_[host].told, {"the name was not resolved in time"}};
  race.notes.insert(race.notes.end(), found->notes.begin(), found->notes.end());
  co_return std::move(found->addresses);
}

Async<Attempt<Call>> Dialer::dial(Hello greeting) {
  auto host = greeting.to;
  return dial_host(std::move(host), std::move(greeting));
}

Async<Attempt<Call>> Dialer::dial_host(std::string host, Hello greeting) {
  const auto race = std::make_shared<Race>(loop_);
  race->host = host;
  race->port = contacts_[host].port != 0 ? contacts_[host].port : settings_.port;
  race->greeting = std::move(greeting);

  if (const auto worked = contacts_[host].worked) co_await run(race, *worked);
  if (!race->winner) {
    const auto addresses = co_await candidates(host, *race);
    for (const auto& address : addresses) co_await run(race, address);
  }
  while (!race->winner && race->running > 0) co_await race->progress.wait(Time::max());
  if (race->winner) co_return std::move(*race->winner);
  co_return problem(race->reason, "{}", fmt::join(race->notes, "; "));
}

}  // namespace fabricprobe
