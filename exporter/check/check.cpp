#include "exporter/check/check.hpp"

#include <fstream>
#include <iostream>

#include "exporter/check/launched_agent.hpp"
#include "exporter/check/running_exporter.hpp"
#include "exporter/check/sweeper/sweeper.hpp"
#include "probe/base/text.hpp"

#include <asio/signal_set.hpp>

namespace fabricprobe {
namespace {

void show_progress(std::string_view stage, double share_done) {
  constexpr int kWidth = 40;
  if (::isatty(STDERR_FILENO) == 0) return;
  const auto filled = static_cast<size_t>(std::clamp(share_done, 0.0, 1.0) * kWidth);
  fmt::print(stderr, "\r\033[K{}",
             stage.empty() ? "" : fmt::format("[{:<{}}] {}", std::string(filled, '#'), kWidth, stage));
}

class Check {
 public:
  Check(const Setup& setup, const CheckOptions& options) : setup_(setup), options_(options) {}

  Result<void> run(const ConfigSource& source, const Members& hosts) {
    if (auto prepared = prepare(source, hosts); !prepared) return prepared;
    findings_.began = std::chrono::system_clock::now();
    detach(loop_, sweep(hosts, source.names_hosts));
    signals_.async_wait([this](std::error_code, int) {
      findings_.interrupted = true;
      loop_.stop();
    });
    loop_.run();

    findings_.took = std::chrono::system_clock::now() - findings_.began;
    hosts_.dismiss();
    show_progress("", 0);
    if (!plan_) fmt::print(stderr, "fabricprobe: {}\n", plan_.error());
    if (judge_) judge_->conclude();
    // Look-ups and calls may still be under way, and nothing that they hold outlasts the process.
    std::quick_exit(plan_ && report() ? findings_.exit_code() : 2);
  }

 private:
  // Says whether all of it was written.
  bool report() {
    const auto& shape = options_.shape;
    if (!shape.quick && !shape.cover && shape.cabled.empty() && options_.known_good.empty())
      findings_.add_links_of_absent_hosts(shape.kinds);
    findings_.command = options_.command;
    findings_.against_line_rate = options_.tuning.against_line_rate;
    bool written = true;
    for (const auto& [file, format] : options_.files) {
      std::ofstream out(file);
      present(findings_, {.format = format, .every_link = options_.presentation.every_link}, out);
      if (!out.flush()) fmt::print(stderr, "fabricprobe: cannot write {}: {}\n", file, errno_text(errno));
      written &= out.good();
    }
    present(findings_, options_.presentation, std::cout);
    return std::cout.flush() && written;
  }
  Result<void> prepare(const ConfigSource& source, const Members& hosts) {
    // Each host takes up to three descriptors.
    allow_descriptors();
    // Before the sweep, which may take hours. What a file holds stays until there is a new report.
    for (const auto& [file, format] : options_.files) {
      if (!std::ofstream(file, std::ios::app)) return error("cannot write {}: {}", file, errno_text(errno));
    }

    if (!options_.launch) {
      dialer_.configure({setup_.config.control_port, setup_.keys, setup_.config.control_interfaces});
      dialer_.set_interfaces(list_interfaces());
      return {};
    }
    const auto text = source.file.empty() ? std::string() : read_text_file(source.file, 16 * kMiB);
    if (!text) return pass_on(text);
    kit_ = {*options_.launch,
            {.key = Key::generate(),
             .hosts = hosts.names(),
             .configuration = *text,
             .sysfs_root = std::filesystem::absolute(setup_.config.sysfs_root),
             .state_dir = setup_.config.state_dir == Config().state_dir
                              ? ""
                              : std::filesystem::absolute(setup_.config.state_dir),
             .force = options_.tuning.force,
             .connection = options_.tuning.connection,
             .with_gpus = std::ranges::any_of(
                 options_.shape.kinds, [](const auto& kind) { return kind && kind->memory == Memory::cuda; }),
             .declared_gpus = setup_.declared_gpus}};
    return launch_arguments(kit_.launch, "", kit_.files).transform([](const auto&) {});
  }

  // Without a known-good host, the plan would pair the others with each other.
  Result<void> require_known_good(std::span<const Participant> participants,
                                  const Members& known_good) const {
    if (known_good.size() == 0 || std::ranges::any_of(participants, &Participant::known_good)) return {};
    const auto lost = std::ranges::find_if(findings_.hosts, [&](const CheckResults::Host& host) {
      return known_good.find(host.name) && !host.unreachable.empty();
    });
    if (lost == findings_.hosts.end()) return error("--against names only hosts that are to be checked");
    return error("no host of --against can take part; {}: {}", lost->name,
                 printable(lost->unreachable, kKiB));
  }

  static Result<void> require_ports(std::span<const Participant> participants) {
    const auto with_ports =
        std::ranges::find_if(participants, [](const Participant& p) { return !p.view.ports.empty(); });
    if (with_ports == participants.end() ||
        std::ranges::any_of(participants, [](const Participant& p) { return !p.ports.empty(); }))
      return {};
    std::vector<std::string> names;
    for (const auto& port : with_ports->view.ports) names.push_back(to_string(port.id));
    return error("--devices matches no port of any host; {} has {}", with_ports->view.label,
                 fmt::join(names, ", "));
  }

  // The configuration's peers stand for whole hosts, whichever of their addresses it lists.
  Async<> sweep(const Members& hosts, bool named_by_flags) {
    show_progress("reaching the hosts", 0);
    const Members known_good(options_.known_good);
    std::vector<Participants::Candidate> candidates;
    for (const auto& host : hosts.names()) {
      const bool is_good = known_good.find(host).has_value();
      candidates.push_back(
          {host, is_good, named_by_flags || is_good,
           options_.launch ? launched_agent(loop_, kit_, host) : running_exporter(dialer_, host)});
    }
    auto participants = co_await hosts_.gather(std::move(candidates), options_.devices);

    std::vector<std::string> names;
    names.reserve(participants.size());
    for (const auto& participant : participants) names.push_back(participant.view.name);
    auto shape = options_.shape;
    shape.loopback |= findings_.hosts.size() == 1;
    plan_ = require_known_good(participants, known_good)
                .and_then([&] { return require_ports(participants); })
                .and_then([&] { return SweepPlan::make(std::move(participants), std::move(shape)); });
    if (plan_) {
      judge_.emplace(findings_, plan_->participants(),
                     std::make_shared<Cluster>(Members(names), setup_.topology, setup_.rail_topologies),
                     fresh_seed());
      show_progress("watching for jobs", 0);
      if (!options_.tuning.force && options_.shape.kinds.front()) co_await hosts_.await_first_watch();
      const auto pass_ratio = options_.tuning.pass_ratio.value_or(setup_.config.probe.pass_ratio);
      findings_.pass_ratio = options_.tuning.bursts ? std::min(pass_ratio, kSpotPassRatio) : pass_ratio;
      Sweeper sweeper(loop_, hosts_, *plan_, *judge_, findings_, options_, setup_.cabling.addresses,
                      show_progress);
      co_await sweeper.run();
      co_await hosts_.ask_for_findings();
      for (size_t i = 0; i < plan_->participants().size(); ++i)
        judge_->take_findings(i, hosts_.findings_of(i));
    }
    loop_.stop();
  }

  const Setup& setup_;
  const CheckOptions& options_;
  asio::io_context loop_{1};
  asio::signal_set signals_{loop_, SIGINT, SIGTERM};
  Workers workers_{loop_};
  Dialer dialer_{loop_, workers_};
  AgentKit kit_;
  CheckResults findings_;
  Participants hosts_{loop_, findings_};
  Result<SweepPlan> plan_ = error("interrupted");
  std::optional<SweepJudge> judge_;
};

}  // namespace

Result<void> run_check(const ConfigSource& source, const CheckOptions& options) {
  // Agents get a key of their own, so a user need not be able to read the cluster's.
  auto setup = Setup::load_for_command(source, options.launch ? Setup::KeyUse::none : Setup::KeyUse::cluster);
  if (!setup) return pass_on(setup);
  auto hosts = setup->membership.cluster->members().names();
  if (hosts.empty()) return error("no hosts: name some, or give --peers-file or --config");
  hosts.insert(hosts.end(), options.known_good.begin(), options.known_good.end());
  return Check(*setup, options).run(source, Members(std::move(hosts)));
}

}  // namespace fabricprobe
