#include "exporter/cli/commands/commands.hpp"

#include <thread>

#include "exporter/host/state/running_exporter.hpp"
#include "exporter/host/state/state_files.hpp"
#include "exporter/serve/web/access.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kConfirmationTime = 5s;

// Whether the exporter is now as it should be, or false if none runs. One that does not know the request, or
// does not take it from this user, only gives its status, and finds the file within a second.
Result<bool> confirm_pause(const std::filesystem::path& state_dir, const std::optional<Pause>& pause) {
  for (const auto limit = Clock::now() + kConfirmationTime; Clock::now() < limit;
       std::this_thread::sleep_for(100ms)) {
    const auto socket = call_exporter(state_dir);
    if (!socket) {
      fmt::print(stderr,
                 "fabricprobe: warning: {}; if one runs with another state_dir, give that with --state-dir\n",
                 socket.error());
      return false;
    }
    const auto status = ask_for_status(*socket, "pause\n", limit);
    const bool wanted = pause && pause->until > std::chrono::system_clock::now();
    if (status && status->value("pause", Json()).is_object() == wanted) return true;
  }
  return error("the change is stored in {}, but the exporter did not confirm it within {}",
               state_dir.string(), to_string(kConfirmationTime));
}

}  // namespace

Result<int> check_config(const ConfigSource& source) {
  const auto setup = source.read().and_then([](Config config) { return Setup::load(std::move(config)); });
  if (!setup) return pass_on(setup);
  const auto& config = setup->config;
  if (const auto access = read_web_access(config); !access) return pass_on(access);
  const size_t nodes = setup->membership.cluster->members().size();
  const auto kinds = static_cast<int64_t>(config.probe.operations.size() * config.probe.memory.size());
  const auto rounds = static_cast<int64_t>(Tournament(nodes).rounds());
  // At any real rate a transfer lasts `duration`; only a declared low one makes it longer.
  const auto rate = setup->node_settings().ports.settings_for({}).expected_rate.value_or(Rate::gigabits(100));
  const auto plan = plan_transfer(rate, 1, {config.probe.duration});
  const auto transfer = rate.time_for((plan.warm_up_messages + plan.messages) * plan.message_bytes);
  const double duty = kinds == 0 ? 0 : to_seconds(2 * transfer) / to_seconds(config.slot);

  fmt::print("the configuration is valid\n");
  fmt::print("duty: {:.2f}% of each port's time, of a budget of {:.3g}%\n", duty * 100,
             config.probe.max_duty * 100);
  if (!config.peers_dns.empty()) {
    fmt::print("tournament: {} for each address of {}\n", to_string(config.slot), config.peers_dns);
  } else {
    fmt::print("tournament: {} nodes, {} rounds, {}", nodes, rounds, to_string(rounds * config.slot));
    fmt::print("{}\n", kinds > 1 ? fmt::format("; {} for every operation on every link",
                                               to_string(kinds * rounds * config.slot))
                                 : "");
  }
  if (kinds > 0 && plan.deadline > scaled(Budget::kWindow, config.probe.max_duty)) {
    fmt::print(
        "warning: the budget has no room for even one transfer, which may take {}; shorten probe.duration, "
        "or raise probe.max_duty\n",
        to_string(plan.deadline));
  } else if (duty > config.probe.max_duty * Budget::kFirstAttemptShare) {
    fmt::print(
        "warning: the budget will skip some scheduled probes; raise probe.max_duty to {:.2g}, or lengthen "
        "schedule.slot\n",
        std::min(1.0, duty / Budget::kFirstAttemptShare * 1.1));
  }
  for (const auto& warning : setup->warnings()) fmt::print("warning: {}\n", warning);
  return 0;
}

Result<int> make_key(const std::filesystem::path& file) {
  return write_new_key_file(file).transform([&] {
    fmt::print("wrote {}; copy it to every node\n", file.string());
    return 0;
  });
}

Result<int> set_pause(const ConfigSource& source, std::optional<Duration> length, const std::string& reason) {
  std::optional<Pause> pause;
  if (length) pause = Pause{std::chrono::system_clock::now() + *length, readable(reason)};
  const auto state_dir = find_state_dir(source);
  // On the node itself, a resume lifts a pause that came over the network too.
  const bool lifts_remote = !pause && read_pause(state_dir, PauseSource::remote).value_or(Pause());
  return write_pause(state_dir, pause)
      .and_then([&] {
        return lifts_remote ? write_pause(state_dir, std::nullopt, PauseSource::remote) : Result<void>();
      })
      .and_then([&] { return confirm_pause(state_dir, pause); })
      .transform([&](bool confirmed) {
        const auto state = length ? "paused for " + to_string(*length) : "resumed";
        if (confirmed) {
          fmt::print("probing is {}\n", state);
        } else {
          fmt::print("stored as {}, but no running exporter confirmed it\n", state);
        }
        return confirmed || !length ? 0 : 2;
      });
}

}  // namespace fabricprobe
