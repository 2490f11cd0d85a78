// The commands that reach many nodes.

#include <pwd.h>
#include <sys/ioctl.h>

#include <ranges>

#include "exporter/cli/commands/commands.hpp"
#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/peer/channel/dialer.hpp"
#include "exporter/report/fleet_status/fleet.hpp"
#include "exporter/serve/web/http_client.hpp"
#include "probe/base/descriptor.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kHostsAtOnce = 1024;
// Each takes a thread.
constexpr size_t kLookUpsAtOnce = 64;
constexpr Duration kStatusPatience = 2s;
// A node waits for its transfer to end, and for its devices to close.
constexpr Duration kPausePatience = 15s;

// Asks all hosts, so many at a time, and gives the answers in their order.
template <typename Answer>
std::vector<Answer> ask_each(asio::io_context& loop, const std::vector<std::string>& hosts, size_t at_once,
                             auto ask) {
  std::vector<Answer> answers(hosts.size());
  size_t next = 0;
  size_t running = std::min({allow_descriptors() / 2, at_once, hosts.size()});
  const auto work = [&]() -> Async<> {
    for (size_t i = next++; i < hosts.size(); i = next++) answers[i] = co_await ask(hosts[i]);
    if (--running == 0) loop.stop();
  };
  for (size_t i = running; i > 0; --i) detach(loop, work());
  loop.run();
  return answers;
}

Result<std::vector<std::string>> hosts_of(const Config& config) {
  return find_peers(config).and_then([](std::vector<std::string> hosts) -> Result<std::vector<std::string>> {
    if (hosts.empty()) return error("no hosts: name some, or give a --config that lists the peers");
    return Members(std::move(hosts)).names();
  });
}

class StatusCalls {
 public:
  explicit StatusCalls(HttpClient client) : client_(std::move(client)) {}

  Async<FleetStatus::Answer> ask(std::string host) {
    while (look_ups_ >= kLookUpsAtOnce) co_await sleep_for(2ms);
    const auto limit = Clock::now() + kStatusPatience;
    ++look_ups_;
    const auto pending = workers_.run([host] { return resolve(host); });
    const auto addresses = co_await pending.get(limit);
    --look_ups_;
    if (!addresses || !*addresses) co_return FleetStatus::Answer{host, error("its name is not found")};
    const auto body = co_await client_.get(host, **addresses, "/api/v1/status", limit);
    co_return FleetStatus::Answer{
        host, body.transform([](const std::string& text) { return Json::parse(text, nullptr, false); })};
  }

  asio::io_context loop{1};

 private:
  Workers workers_{loop};
  HttpClient client_;
  size_t look_ups_ = 0;
};

Async<Result<PauseSet>> ask_to_pause(Dialer& dialer, std::string host, SetPause request) {
  const Hello nameless;
  const auto call = co_await dialer.dial_host(host, nameless);
  if (!call)
    co_return error("{}", call.error().reason == Reason::peer_away ? "no exporter answers"
                                                                   : name_of(call.error().reason));
  try {
    co_await call->channel->send(std::move(request));
    co_return co_await call->channel->expect<PauseSet>(kPausePatience);
  } catch (const ChannelError& failed) {
    co_return error("{}", failed.what());
  }
}

// A look-up of a name may still hang.
[[noreturn]] void end_with(int code) { std::quick_exit(std::fflush(stdout) == 0 ? code : 2); }

}  // namespace

Result<int> show_fleet_status(const ConfigSource& source, const WebLogin& login, Format format) {
  const auto config = source.read();
  const auto hosts = config.and_then(hosts_of);
  if (!hosts) return pass_on(hosts);
  const auto password =
      login.password_file.empty() ? std::string() : read_text_file(login.password_file, 4 * kKiB);
  if (!password) return pass_on(password);
  auto client = HttpClient::make({config->web_listen.port, config->web_cert_file, login.ca_file, login.user,
                                  password->substr(0, password->find_first_of("\r\n"))});
  if (!client) return pass_on(client);

  StatusCalls calls(std::move(*client));
  const auto fleet = FleetStatus::of(ask_each<FleetStatus::Answer>(
      calls.loop, *hosts, kHostsAtOnce, [&](const std::string& host) { return calls.ask(host); }));
  winsize window{};
  const bool on_terminal = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col >= 40;
  fmt::print("{}", format == Format::json ? dump(fleet_document(fleet)) + "\n"
                                          : fleet_screen(fleet, on_terminal ? window.ws_col : SIZE_MAX));
  end_with(fleet.exit_code());
}

Result<int> set_fleet_pause(const ConfigSource& source, std::optional<Duration> length,
                            const std::string& reason) {
  if (length > kLongestRemotePause)
    return error("a pause over the network lasts a day at most; set a longer one on the node itself");
  const auto setup = Setup::load_for_command(source, Setup::KeyUse::cluster);
  if (!setup) return pass_on(setup);
  const auto& hosts = setup->membership.cluster->members().names();
  if (hosts.empty()) return error("no hosts: name some, or give a --config that lists the peers");

  asio::io_context loop(1);
  Workers workers(loop);
  Dialer dialer(loop, workers);
  dialer.configure({setup->config.control_port, setup->keys, setup->config.control_interfaces});
  dialer.set_interfaces(list_interfaces());
  const auto* user = ::getpwuid(::getuid());  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  const SetPause request{length.value_or(0s), readable(reason),
                         fmt::format("{}@{}", user != nullptr ? user->pw_name : "", host_name())};
  const auto answers = ask_each<Result<PauseSet>>(
      loop, hosts, 4 * kLookUpsAtOnce,
      [&](const std::string& host) { return ask_to_pause(dialer, host, request); });

  FleetStatus::NodesByWhy unconfirmed;
  size_t confirmed = 0;
  for (const auto& [host, answer] : std::views::zip(hosts, answers)) {
    auto why = answer ? answer->error : answer.error();
    if (why.empty() && answer->paused != length.has_value())
      why = length ? "it still probes" : "it was paused on the node itself; resume it there";
    if (!why.empty()) unconfirmed[why].push_back(host);
    confirmed += why.empty();
  }
  fmt::print("{} of {} nodes are {}\n", confirmed, hosts.size(),
             length ? "paused for " + to_string(*length) : "resumed");
  for (const auto& [why, nodes] : unconfirmed)
    fmt::print("not confirmed: {}: {}\n", fold_hostlist(nodes), why);
  end_with(unconfirmed.empty() ? 0 : 2);
}

}  // namespace fabricprobe
