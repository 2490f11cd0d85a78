#include "exporter/serve/service/serve.hpp"

#include <spdlog/spdlog.h>

#include "exporter/peer/session/probe_now.hpp"
#include "exporter/report/node_status/documents.hpp"
#include "exporter/serve/service/local_socket.hpp"
#include "exporter/serve/service/pauses.hpp"
#include "exporter/serve/service/reloader.hpp"
#include "exporter/serve/service/routes.hpp"
#include "exporter/serve/service/state_keeper.hpp"
#include "exporter/serve/service/systemd.hpp"
#include "probe/hardware/sysfs_files.hpp"

#include <asio/signal_set.hpp>

namespace fabricprobe {
namespace {

constexpr Duration kFilePollInterval = 1s;

void set_log_level(LogLevel level) {
  constexpr EnumMap<LogLevel, spdlog::level::level_enum> kLevels{
      {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err}};
  spdlog::set_level(kLevels[level]);
}

class Exporter {
 public:
  Exporter(asio::io_context& loop, Reloader& reloader, const Config& config)
      : reloader_(reloader),
        state_dir_(config.state_dir),
        sysfs_root_(config.sysfs_root),
        web_port_(config.web_listen.port),
        prober_(loop, config.sysfs_root),
        hang_up_(loop),
        signals_(loop, SIGTERM, SIGINT, SIGHUP),
        web_(loop, [this](const HttpRequest& request) { return route(request, overview(), exported_); }),
        socket_(loop, status_socket(state_dir_), [this](std::string request, bool trusted) {
          return answer_locally(std::move(request), trusted);
        }) {}

  Result<void> start(const Setup& setup) {
    if (auto listening = web_.listen(setup.config.web_listen); !listening) return listening;
    if (auto applied = apply(setup); !applied) return applied;
    // A second exporter leaves the first one's state alone.
    if (!socket_.taken())
      stored_ = keeper_.emplace(prober_.loop, prober_.workers, prober_.node, state_dir_).load();
    if (const auto local = socket_.listen(); !local)
      spdlog::warn(
          "{}; 'fabricprobe status' needs a state_dir that this exporter can write and has to itself",
          local.error());
    // After the socket is there, so that `pause` either finds it or has written the file by now.
    apply(Pauses::read(state_dir_), ++pause_reads_);
    prober_.set_pause = [this](SetPause request) { return set_remote_pause(std::move(request)); };
    spdlog::info("fabricprobe {} is serving on port {}", version(), web_port_);

    prober_.watch([this] { after_scan(); });
    detach(prober_.loop, watch_files());
    detach(prober_.loop, take_signals());
    detach(prober_.loop, feed_watchdog());
    return {};
  }

 private:
  Result<void> apply(const Setup& setup) {
    set_log_level(setup.config.log_level);
    if (auto configured = prober_.configure(setup); !configured) return configured;
    web_.set_access(reloader_.web_access());
    spdlog::info("this node is {}, in a list of {}", setup.membership.name,
                 setup.membership.cluster->members().size());
    for (const auto& warning : setup.warnings()) spdlog::warn("{}", warning);
    return {};
  }

  // Reads can end out of order, so each has a number.
  void apply(const Pauses::Stored& stored, uint64_t read) {
    if (read < applied_pause_read_) return;
    applied_pause_read_ = read;
    const Now now;
    pauses_.take(stored, now);
    prober_.node.warn(Reason::config_rejected, reload_error());
    pause_ = pauses_.current(now);
    if (pause_.has_value() == prober_.node.paused()) return;
    prober_.node.set_paused(pause_.has_value());
    prober_.hardware.rescan_soon();
    spdlog::info("probing is {}", pause_ ? "paused: " + pause_->reason : "resumed");
  }

  Async<> take_pause() {
    const auto read = ++pause_reads_;
    const auto pending = prober_.workers.run([this] { return Pauses::read(state_dir_); });
    const auto stored = co_await pending.get();
    apply(*stored, read);
  }

  // A script may start its job as soon as it has the answer.
  Async<> confirm_pause() {
    co_await take_pause();
    if (pause_) co_await let_transfer_end();
    if (pause_ && started_) co_await prober_.hardware.refresh();
  }

  Async<PauseSet> set_remote_pause(SetPause request) {
    std::optional<Pause> pause;
    if (request.length > 0s)
      pause = Pause{Now().wall + std::min(request.length, kLongestRemotePause), request.note};
    spdlog::warn(
        "{} asks for {}", request.caller,
        pause ? fmt::format("a pause of {}: {}", to_string(request.length), request.note) : "a resume");
    const auto pending =
        prober_.workers.run([this, pause] { return write_pause(state_dir_, pause, PauseSource::remote); });
    const auto written = co_await pending.get();
    co_await confirm_pause();
    co_return PauseSet{pause_.has_value(), written->error_or("")};
  }

  // Waits for the transfer that is under way, which holds the lease.
  Async<> let_transfer_end() {
    Signal granted(prober_.loop);
    auto& lease = prober_.node.lease();
    const auto ticket = lease.claim(fresh_seed(), [&granted] { granted.raise(); });
    co_await granted.wait(Clock::now() + Lease::kPatience);
    lease.release(ticket);
  }

  void after_scan() {
    if (const auto why = prober_.hardware.inventory().why_no_ports(sysfs_root_);
        std::exchange(why_no_ports_, why) != why && !why.empty()) {
      spdlog::warn("no ports to watch: {}", why);
    }
    const bool first = !std::exchange(started_, true);
    if (first) prober_.node.restore(std::exchange(stored_, {}), Clock::now());
    prober_.node.review(Clock::now());
    const bool faults_changed = announce_findings();
    if (keeper_) keeper_->save_changes(faults_changed);
    if (!first) return;
    detach(prober_.loop, run_tasks());
    notify_systemd("READY=1");
  }

  Async<> run_tasks() {
    while (true) {
      prober_.start_due_tasks();
      if (announce_findings() && keeper_) keeper_->save_changes(true);
      co_await prober_.wait_for_work();
    }
  }

  // Says whether a fault that is stored has come or gone.
  bool announce_findings() {
    bool changed = false;
    for (const auto& [raised, fault] : prober_.node.take_events()) {
      spdlog::log(raised ? spdlog::level::warn : spdlog::level::info, "{} {}: {}",
                  fault.warning ? "warning" : "fault", raised ? "raised" : "cleared",
                  dump(fault_document(fault, Now())));
      changed |= fault.drains();
    }
    return changed;
  }

  struct FilesSeen {
    Pauses::Stored pause;
    std::optional<uintmax_t> stored_size;
    bool has_socket = false;
    std::optional<Result<Setup>> setup;
  };

  Async<> watch_files() {
    while (true) {
      const bool forced = co_await hang_up_.wait(Clock::now() + kFilePollInterval);
      const auto read = ++pause_reads_;
      const auto pending = prober_.workers.run([this, forced] {
        return FilesSeen{Pauses::read(state_dir_), stored_size(state_dir_),
                         is_present(status_socket(state_dir_)), reloader_.poll(forced, Clock::now())};
      });
      // One job for all keeps an idle exporter cheap. But NFS or DNS can hold up a reload for any time.
      auto found = co_await pending.get(Clock::now() + kFilePollInterval);
      while (!found) {
        co_await take_pause();
        found = co_await pending.get(Clock::now() + kFilePollInterval);
      }
      apply(found->pause, read);
      if (keeper_) keeper_->file_seen(found->stored_size);
      if (keeper_ && !found->has_socket) std::ignore = socket_.listen();
      if (const auto& setup = found->setup) {
        const auto applied = setup->and_then([this](const Setup& loaded) { return apply(loaded); });
        reload_error_ = applied ? "" : applied.error();
        if (!applied) spdlog::error("the old configuration keeps running: {}", reload_error_);
        prober_.node.warn(Reason::config_rejected, reload_error());
      }
    }
  }

  Async<> take_signals() {
    while (co_await signals_.async_wait(asio::use_awaitable) == SIGHUP) hang_up_.raise();
    spdlog::info("stopping");
    if (keeper_ && started_) keeper_->save_changes(announce_findings());
    for (const auto limit = Clock::now() + 1s; keeper_ && keeper_->saving() && Clock::now() < limit;)
      co_await sleep_for(10ms);
    // A worker may be blocked in a driver for seconds. The kernel destroys the QPs, and peers see a hang-up.
    std::quick_exit(0);
  }

  Handover hand_over(bool to_agent) {
    auto& node = prober_.node;
    const auto now = Clock::now();
    if (to_agent) node.yield_to_agent(now);
    Handover handover{started_ ? prober_.findings() : std::vector<DatedFault>(), node.paused(),
                      to_agent && node.has_yielded(now)};
    for (const auto& port : node.ports()) {
      if (const auto job = port.traffic->last_job(); job && now - *job < 24h)
        handover.jobs.push_back({port.id(), now - *job});
    }
    return handover;
  }

  // "status", "probe TIME", "in service yes|no" from the Slurm scripts, or "pause" to read the stored pause
  // now: each gets the status. "findings", or "yield" from an agent of `check`: each gets a Handover.
  Async<std::string> answer_locally(std::string request, bool trusted) {
    constexpr std::string_view kProbe = "probe ";
    if (request == "findings" || request == "yield") co_return encode(hand_over(request == "yield"));
    std::vector<PortId> unmeasured;
    if (request == "pause" && trusted) {
      co_await confirm_pause();
    } else if (request.starts_with("in service ") && trusted) {
      left_in_service_ = request.ends_with("yes");
    } else if (request.starts_with(kProbe)) {
      if (!trusted) co_return R"({"error":"only root or the exporter's user may ask for a probe"})";
      const auto limit = Clock::now() + parse_duration(request.substr(kProbe.size())).value_or(0s);
      while (!started_ && Clock::now() < limit) co_await sleep_for(100ms);
      unmeasured = co_await probe_now(prober_, limit);
    }
    co_return dump(status_document(overview(), unmeasured));
  }

  const std::string& reload_error() const { return reload_error_.empty() ? pauses_.error() : reload_error_; }

  Overview overview() {
    if (started_) prober_.node.review(Clock::now());
    left_in_service_ &= !prober_.node.faults().empty();
    const auto peers_ahead = prober_.clock_offsets.median();
    return {.node = prober_.node,
            .why_no_ports = why_no_ports_,
            .pause = pause_,
            .reload_error = reload_error(),
            .clock_offset = peers_ahead ? std::optional(-*peers_ahead) : std::nullopt,
            .list_differs = prober_.list_differences.median() == 1,
            .sysfs_errors = prober_.hardware.read_errors(),
            .last_scan = prober_.hardware.last_scan(),
            .web_port = web_port_,
            .left_in_service = left_in_service_};
  }

  Reloader& reloader_;
  const std::filesystem::path state_dir_;
  const std::filesystem::path sysfs_root_;
  const uint16_t web_port_;
  VerbsProber prober_;
  Signal hang_up_;
  asio::signal_set signals_;
  HttpServer web_;
  LocalSocket socket_;
  std::optional<StateKeeper> keeper_;
  StoredState stored_;  // until the ports have been read
  ExportedLinks exported_;

  bool started_ = false;
  std::optional<Pause> pause_;
  uint64_t pause_reads_ = 0;
  uint64_t applied_pause_read_ = 0;
  Pauses pauses_;
  bool left_in_service_ = false;
  std::string why_no_ports_;
  std::string reload_error_;
};

}  // namespace

Result<void> serve(const ConfigSource& source) {
  log_to_journal_if_there();
  asio::io_context loop(1);
  Reloader reloader(source);
  std::optional<Exporter> exporter;
  const auto started = reloader.start().and_then(
      [&](const Setup& setup) { return exporter.emplace(loop, reloader, setup.config).start(setup); });
  if (started) loop.run();
  return started;
}

}  // namespace fabricprobe
