#include "exporter/check/agent.hpp"

#include <spdlog/spdlog.h>

#include <iostream>

#include "exporter/check/launch.hpp"
#include "exporter/host/state/running_exporter.hpp"
#include "exporter/peer/session/verbs_prober.hpp"
#include "exporter/report/node_status/documents.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kLongestSilence = 6 * kHeartbeat;
// An operator is waiting, so this is shorter than an exporter's; it still spans a training step's gaps.
constexpr Duration kAgentFirstWatch = 5s;

void say(std::string_view line) { std::cout << kAgentMark << line << std::endl; }  // NOLINT(*-avoid-endl)

// How often the host's exporter is asked to stay off the ports, and how long it may take to do so.
constexpr Duration kYieldInterval = 1s;
constexpr Duration kYieldPatience = 5s;

struct AgentSetup {
  Setup setup;
  bool force = false;
};

std::filesystem::path own_state_dir() {
  return salvage_state_dir(kUsualConfigFile).value_or(Config().state_dir);
}

Result<AgentSetup> read_orders(const std::string& line) {
  try {
    const auto orders = Json::parse(line);
    auto config = parse_config(orders.at("configuration").get<std::string>(), "the configuration");
    const auto keys = parse_keys(orders.at("key").get<std::string>(), "the orders");
    if (!config || !keys) return error("{}", config ? keys.error() : config.error());

    Setup setup{.config = std::move(*config), .keys = *keys, .label = host_name()};
    setup.config.sysfs_root = orders.at("sysfs_root").get<std::string>();
    const std::string state_dir = orders.at("state_dir");
    setup.config.state_dir = state_dir.empty() ? own_state_dir() : std::filesystem::path(state_dir);
    setup.config.probe.first_watch = kAgentFirstWatch;
    if (!orders.at("connection").is_null()) orders.at("connection").get_to(setup.config.probe.connection);
    if (orders.at("with_gpus") == true) setup.config.probe.memory = {Memory::cuda};
    for (const auto& [device, gpu] : orders.at("gpus").items()) gpu.get_to(setup.declared_gpus[device].gpu);
    setup.membership.cluster =
        std::make_shared<Cluster>(Members(orders.at("hosts").get<std::vector<std::string>>()));
    orders.at("name").get_to(setup.membership.name);
    setup.membership.index = setup.membership.cluster->members().find(setup.membership.name);
    return AgentSetup{std::move(setup), orders.at("force").get<bool>()};
  } catch (const std::exception&) {
    // The reason could quote the key.
    return error("this command is started by 'fabricprobe check'");
  }
}

void delete_own_folder() {
  const auto folder = program_files().front().parent_path();
  if (std::error_code ignored; folder.filename().string().starts_with("fabricprobe."))
    std::filesystem::remove_all(folder, ignored);
}

// A copy goes at once if it can, so that nothing is left however this process ends. Copied libraries must
// stay: each GPU helper loads them anew, and with the folder gone any user could make one of that name.
void arrange_to_delete_copy() {
  std::error_code ignored;
  const std::filesystem::directory_iterator files(program_files().front().parent_path(), ignored);
  if (std::distance(begin(files), end(files)) <= 1) return delete_own_folder();
  // The script that started this process sees to it after a signal, but may itself be killed.
  std::ignore = std::at_quick_exit(delete_own_folder);
  std::ignore = std::atexit(delete_own_folder);
}

class Agent {
 public:
  Agent(asio::io_context& loop, const AgentSetup& orders)
      : prober_(loop, orders.setup.config.sysfs_root),
        state_dir_(orders.setup.config.state_dir),
        force_(orders.force),
        heard_(loop),
        scanned_(loop) {}

  Result<void> start(const Setup& setup) {
    return prober_.configure(setup, 0).transform([this] {
      detach(prober_.loop, share_the_host());
      detach(prober_.loop, watch_silence());
      std::thread([this] { read_requests(); }).detach();
    });
  }

 private:
  // The host's exporter, if one runs, must keep off the ports. It also knows of jobs that have just ended.
  // Says whether the ports are free of its traffic.
  Async<bool> ask_exporter_to_yield() {
    const auto pending = prober_.workers.run([dir = state_dir_] {
      const auto pause = read_pause(dir);
      const bool paused = !pause ? ::access(dir.c_str(), X_OK) == 0
                                 : *pause && (*pause)->until > std::chrono::system_clock::now();
      return ask_for_handover(dir, "yield\n").value_or(Handover{.paused = paused, .yielded = true});
    });
    auto handover = co_await pending.get();
    exporter_ = std::move(*handover);
    prober_.node.set_paused(exporter_.paused && !force_);
    for (const auto& [id, ago] : exporter_.jobs) jobs_[id] = Clock::now() - ago;
    co_return exporter_.yielded;
  }

  Async<> share_the_host() {
    for (const auto limit = Clock::now() + kYieldPatience; Clock::now() < limit; co_await sleep_for(100ms)) {
      if (co_await ask_exporter_to_yield()) break;
    }
    prober_.watch([this] {
      for (const auto& [id, at] : jobs_) {
        if (auto* port = prober_.node.port(id)) port->traffic->note_job(at);
      }
      scanned_.raise();
    });
    while (true) {
      co_await sleep_for(kYieldInterval);
      co_await ask_exporter_to_yield();
    }
  }

  void read_requests() {
    for (std::string line; std::getline(std::cin, line);) {
      asio::post(prober_.loop, [this, line] {
        heard_.raise();
        if (!line.empty()) detach(prober_.loop, answer(line));
      });
    }
    std::quick_exit(0);
  }

  Async<> answer(std::string line) {
    auto request = decode(line);
    if (!request || !std::holds_alternative<Measure>(*request)) {
      spdlog::error("{}", request ? "a request out of turn" : request.error().detail);
      std::quick_exit(2);
    }
    if (!prober_.hardware.last_scan()) co_await scanned_.wait(Time::max());
    const bool wants_findings = std::get<Measure>(*request).tasks.empty();
    auto measured = co_await prober_.measure(std::get<Measure>(std::move(*request)));
    if (wants_findings) {
      auto findings = undated(exporter_.findings, Now());
      add_new_findings(findings, undated(measured.findings, Now()));
      measured.findings = dated(findings, Now());
    }
    say(encode(std::move(measured)));
  }

  // If the network between is cut, the input never ends.
  Async<> watch_silence() {
    bool heard = true;
    while (heard) heard = co_await heard_.wait(Clock::now() + kLongestSilence);
    std::quick_exit(0);
  }

  VerbsProber prober_;
  const std::filesystem::path state_dir_;
  const bool force_;
  Handover exporter_;
  std::map<PortId, Time> jobs_;
  Signal heard_;
  Signal scanned_;
};

}  // namespace

std::string AgentOrders::to_line() const {
  auto gpus = Json::object();
  for (const auto& [device, choice] : declared_gpus) gpus[device] = choice.gpu;
  return dump({{"key", key.hex()},
               {"with_gpus", with_gpus},
               {"gpus", gpus},
               {"name", name},
               {"hosts", hosts},
               {"configuration", configuration},
               {"sysfs_root", sysfs_root.string()},
               {"state_dir", state_dir.string()},
               {"force", force},
               {"connection", connection}}) +
         "\n";
}

Result<void> run_agent(bool temporary) {
  if (temporary) arrange_to_delete_copy();
  spdlog::set_level(spdlog::level::err);
  say("ready");
  std::string line;
  std::getline(std::cin, line);

  asio::io_context loop(1);
  std::optional<Agent> agent;
  const auto started = read_orders(line).and_then(
      [&](const AgentSetup& orders) { return agent.emplace(loop, orders).start(orders.setup); });
  if (started) loop.run();
  return started;
}

}  // namespace fabricprobe
