#include <sys/mman.h>
#include <sys/resource.h>

#include "exporter/commands/commands.hpp"
#include "exporter/control/dialer.hpp"
#include "exporter/local/scanner.hpp"
#include "exporter/verdict/pairing.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kParallelCalls = 128;
// A port's buffer, with room for the queues of its probes.
constexpr uint64_t kLockedPerPort = 2 * kMiB;
constexpr Duration kTolerableSkew = 1s;

// The kernel's own answer, because IPC_LOCK lifts the limit. No page is touched.
bool can_lock(size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  return memory != MAP_FAILED && ::munmap(memory, bytes) == 0;
}

class Doctor {
 public:
  explicit Doctor(const Setup& setup) : setup_(setup), workers_(loop_), dialer_(loop_, workers_) {}

  int examine() {
    for (const auto& warning : setup_.warnings()) say(false, "configuration", warning);
    examine_ports();
    for (const auto& key : setup_.keys) say(true, "key", key.id());
    detach(loop_, examine_peers());
    loop_.run();
    examine_clock();
    fmt::print("{}\n", problems_ == 0 ? "no problems"
                                      : fmt::format("{} problem{}", problems_, problems_ == 1 ? "" : "s"));
    return problems_ == 0 ? 0 : 1;
  }

 private:
  void say(bool fine, std::string_view subject, std::string_view text) {
    problems_ += !fine;
    fmt::print("{:8} {}: {}\n", fine ? "ok" : "PROBLEM", subject, text);
  }

  void examine_ports() {
    const auto settings = setup_.node_settings();
    Scanner scanner(std::make_shared<Sysfs>(setup_.config.sysfs_root));
    const auto scan = scanner.scan(settings.ports, Scanner::Depth::tables);
    const auto& inventory = *scan.inventory;
    node_.configure(settings, Clock::now());
    node_.update_ports(inventory.selected, inventory.left_out, Clock::now());

    rlimit locked{};
    ::getrlimit(RLIMIT_MEMLOCK, &locked);
    const auto needed = kLockedPerPort * std::max<size_t>(inventory.selected.size(), 1);
    const auto limit =
        locked.rlim_cur == RLIM_INFINITY ? "unlimited" : fmt::format("{} KiB", locked.rlim_cur / kKiB);
    const bool enough = can_lock(needed);
    say(enough, "memlock",
        enough ? limit + (locked.rlim_cur < needed ? ", lifted by IPC_LOCK" : "")
               : fmt::format("{}, and probes need {} KiB: set LimitMEMLOCK=infinity for the service, or run "
                             "'ulimit -l unlimited'",
                             limit, needed / kKiB));

    if (inventory.selected.empty()) say(false, "ports", inventory.why_no_ports(setup_.config.sysfs_root));
    for (const auto& fault : node_.faults())
      say(false, "ports", fmt::format("{}: {}", describe(fault), next_step(fault)));
    for (const auto& port : node_.ports()) {
      const auto subject = "port " + to_string(port.id());
      const auto sample = std::ranges::find(scan.samples, port.id(), &PortSample::id);
      if (const auto& why = port.view.unusable) {
        say(why->reason != Reason::local_setup, subject, "not probed: " + why->detail);
      } else if (!port.view.capacity) {
        say(false, subject, "its rate is unknown: set ports.expected_rate");
      } else if (!sample->traffic && settings.probe.quiet_period > 0s) {
        say(false, subject,
            "no counter shows its traffic, so it gets light probes only: in a pod, use the host's network");
      } else {
        say(true, subject,
            fmt::format("rail {}, GID {}", port.view.rail, to_string(port.report.port.gids.front().address)));
      }
    }
  }

  Async<> examine_peers() {
    const auto& members = setup_.seat.cluster->members();
    dialer_.configure({setup_.config.control_port, setup_.keys, setup_.config.control_interfaces});
    dialer_.set_interfaces(list_interfaces());
    // Without a name, so that peers do not take this process for the node's exporter.
    Hello greeting;
    std::deque<std::pair<size_t, Future<Attempt<Call>>>> calls;
    for (size_t next = 0; next < members.size() || !calls.empty();) {
      if (next < members.size() && calls.size() < kParallelCalls) {
        greeting.to = members[next];
        if (next != setup_.seat.index) calls.emplace_back(next, start(loop_, dialer_.dial(greeting)));
        ++next;
        continue;
      }
      const auto call = co_await calls.front().second.get();
      judge_peer(members[calls.front().first], *call);
      calls.pop_front();
    }
    loop_.stop();
  }

  void judge_peer(const std::string& peer, const Attempt<Call>& call) {
    const auto subject = "peer " + peer;
    if (!call) {
      const auto fix =
          call.error().reason == Reason::peer_away
              ? fmt::format("; start its exporter, and allow TCP port {}", setup_.config.control_port)
              : "";
      return say(false, subject, call.error().detail + fix);
    }
    offsets_.push_back(call->clock_offset);
    const auto& theirs = call->hello.node;
    const auto& mine = node_.view(Clock::now()).ports;
    const auto match = match_rails(mine, theirs.ports);
    const auto matched = std::ranges::count_if(match, &std::optional<size_t>::has_value);
    say(true, subject,
        fmt::format("control address {}, {} of {} rails matched{}", to_string(call->address), matched,
                    mine.size(), theirs.paused ? ", paused" : ""));
    if (matched == 0 && !mine.empty() && !theirs.ports.empty())
      say(false, subject, "no port pairs with one of its ports: declare ports.rails");
    if (call->hello.members_digest != setup_.seat.cluster->members().digest()) {
      say(false, subject, "its list of peers differs: give every node the same one");
    }
  }

  void examine_clock() {
    if (offsets_.empty()) return;
    std::ranges::sort(offsets_);
    const auto offset = offsets_[offsets_.size() / 2];
    const bool close = std::chrono::abs(offset) <= kTolerableSkew;
    say(close, "clock",
        fmt::format("{} {} its peers{}", to_string(std::chrono::abs(offset)),
                    offset > 0s ? "behind" : "ahead of", close ? "" : ": run chrony or another NTP client"));
  }

  const Setup& setup_;
  asio::io_context loop_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{loop_.get_executor()};
  Workers workers_;
  Dialer dialer_;
  Node node_{0};
  std::vector<Duration> offsets_;
  int problems_ = 0;
};

}  // namespace

Result<int> run_doctor(const ConfigSource& source) {
  const auto setup = Setup::load_for_command(source, Setup::KeyUse::cluster);
  if (setup) return Doctor(*setup).examine();
  fmt::print("PROBLEM  configuration: {}\n", setup.error());
  return 1;
}

}  // namespace fabricprobe
