#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <deque>

#include "exporter/cli/commands/commands.hpp"
#include "exporter/config/hosts/lines.hpp"
#include "exporter/core/verdict/expected_rate.hpp"
#include "exporter/core/verdict/pairing.hpp"
#include "exporter/host/ports/scanner.hpp"
#include "exporter/host/state/running_exporter.hpp"
#include "exporter/host/state/state_files.hpp"
#include "exporter/peer/channel/dialer.hpp"
#include "exporter/report/node_status/overview.hpp"
#include "probe/hardware/attributes.hpp"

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

std::string nccl_file() {
  const char* named =
      std::getenv("NCCL_CONF_FILE");  // NOLINT(concurrency-mt-unsafe): nothing here changes it
  return named != nullptr ? named : "/etc/nccl.conf";
}

std::optional<int> nccl_traffic_class() {
  const auto text = read_text_file(nccl_file(), kMiB).value_or("");
  LineReader lines(text);
  while (const auto line = lines.next_content()) {
    for (const auto& [key, value] : split_assignments(line->text).assignments) {
      if (key == "NCCL_IB_TC") return parse_integer(value);
    }
  }
  return std::nullopt;
}

// Such as "counts raw bit errors, PCIe errors; not uncorrected errors, pause time".
std::string physical_sources(const PhysicalCounters& counters) {
  const auto has = [&](auto... any) { return (counters.events.contains(any) || ...); };
  std::string present;
  std::string absent;
  for (const auto& [name, found] :
       {std::pair("raw bit errors", has(Counter::fec_corrected_bits)),
        std::pair("uncorrected errors", has(Counter::fec_uncorrectable_blocks, Counter::uncorrected_symbols)),
        std::pair("pause time", !counters.pause_sent.empty()),
        std::pair("PCIe errors", has(Counter::pcie_correctable, Counter::pcie_bridge_correctable))}) {
    auto& list = found ? present : absent;
    list += fmt::format("{}{}", list.empty() ? "" : ", ", name);
  }
  if (present.empty()) return "no counters";
  return fmt::format("counts {}{}{}", present, absent.empty() ? "" : "; not ", absent);
}

class Doctor {
 public:
  Doctor(const Setup& setup, bool has_key)
      : setup_(setup), has_key_(has_key), workers_(loop_), dialer_(loop_, workers_) {}

  int examine() {
    say(true, "program", version_line());
    for (const auto& warning : setup_.warnings()) say(false, "configuration", warning);
    dialer_.configure({setup_.config.control_port, setup_.keys, setup_.config.control_interfaces});
    dialer_.set_interfaces(list_interfaces());
    detach(loop_, examine_all());
    loop_.run();
    const auto* rest = has_key_ ? "" : "; the peers were not called, since this user may not read the key";
    fmt::print("{} problem{}{}\n", problems_ == 0 ? "no" : std::to_string(problems_),
               problems_ == 1 ? "" : "s", rest);
    return problems_ == 0 ? 0 : 1;
  }

 private:
  void say(bool fine, std::string_view subject, std::string_view text) {
    problems_ += !fine;
    fmt::print("{:8} {}: {}\n", fine ? "ok" : "PROBLEM", subject, text);
  }

  Async<> examine_all() {
    const auto exporter = co_await ask_exporter_here();
    if (exporter) {
      say(true, "exporter", exporter->paused ? "it runs, and is paused" : "it runs");
    } else {
      say(false, "exporter", exporter.error() + "; see 'systemctl status fabricprobe'");
    }
    examine_ports(exporter.value_or(Handover()));
    for (const auto& key : setup_.keys) say(true, "key", key.id());
    if (has_key_) co_await examine_peers();
    examine_clock();
    if (!offsets_.empty() && !node_.ports().empty())
      say(true, "cables between switches", how_cables_are_named());
    loop_.stop();
  }

  // Its control port serves if it runs with another state_dir.
  Async<Result<Handover>> ask_exporter_here() {
    auto handover = ask_for_handover(setup_.config.state_dir, "findings\n");
    if (handover || setup_.keys.empty()) co_return handover;
    const Hello nameless;
    const auto call = co_await dialer_.dial_host("127.0.0.1", nameless);
    try {
      const Message request = Measure();
      if (!call) co_return handover;
      co_await call->channel->send(request);
      auto answer = co_await call->channel->expect<Measured>(2s);
      handover = Handover{std::move(answer.findings), answer.node.node.paused};
    } catch (const ChannelError& failed) {
      handover = error("{}", failed.what());
    }
    co_return handover;
  }

  void examine_memlock(size_t ports) {
    rlimit locked{};
    ::getrlimit(RLIMIT_MEMLOCK, &locked);
    const auto needed = kLockedPerPort * std::max<size_t>(ports, 1);
    const auto limit =
        locked.rlim_cur == RLIM_INFINITY ? "unlimited" : fmt::format("{} KiB", locked.rlim_cur / kKiB);
    const bool enough = can_lock(needed);
    say(enough, "memlock",
        enough ? limit + (locked.rlim_cur < needed ? ", lifted by IPC_LOCK" : "")
               : fmt::format("{}, and probes need {} KiB: set LimitMEMLOCK=infinity for the service, or run "
                             "'ulimit -l unlimited'",
                             limit, needed / kKiB));
  }

  // The exporter's findings, and those of a fresh look that it does not have.
  void examine_ports(const Handover& exporter) {
    const auto settings = setup_.node_settings();
    const auto news =
        scan_once(setup_.config.sysfs_root,
                  {.config = settings.ports, .open_devices = !exporter.paused, .with_physical = true});
    const auto& list = news.inventory->list;
    node_.configure(settings, Clock::now());
    node_.set_paused(exporter.paused);
    node_.update_ports(list, Clock::now());
    node_.restore(read_faults(setup_.config.state_dir, Now())
                      .transform([](StoredState stored) {
                        stored.faults.clear();
                        return stored;
                      })
                      .value_or(StoredState()),
                  Clock::now());
    for (const auto& sample : news.samples) node_.sample_traffic(sample.id, sample.traffic, sample.at);
    const auto neighbors = read_neighbors(setup_.config.neighbors_file, Now().wall);
    node_.update_neighbors(neighbors.value_or(Neighbors()), Clock::now());
    node_.review(Clock::now());

    examine_memlock(list.selected.size());
    if (list.selected.empty()) say(false, "ports", news.inventory->why_no_ports(setup_.config.sysfs_root));
    auto findings = undated(exporter.findings, Now());
    add_new_findings(findings, node_.findings());
    for (const auto& finding : findings) {
      if (finding.reason != Reason::not_listed)  // the configuration's warnings have it
        say(false, finding.drains() ? "fault" : "warning",
            fmt::format("{}: {}", describe(finding), next_step(finding)));
    }
    const auto jobs_class = nccl_traffic_class();
    for (const auto& port : node_.ports()) {
      if (!std::ranges::contains(findings, port.id(), &Fault::port)) describe_port(port);
      if (jobs_class >= 0 && port.active() && port.view.link_layer == LinkLayer::ethernet &&
          port.settings.traffic_class != jobs_class) {
        say(false, "port " + to_string(port.id()),
            fmt::format("probes use traffic class {}, and NCCL_IB_TC in {} is {}: set ports.traffic_class",
                        port.settings.traffic_class, nccl_file(), *jobs_class));
      }
    }
    for (const auto& sample : news.physical_samples)
      say(true, "physical layer of " + to_string(sample.id), physical_sources(sample.counters));
    describe_cables(neighbors);
  }

  // Every source is optional, so none that is missing is a problem.
  void describe_cables(const Result<Neighbors>& neighbors) {
    const auto unnamed = std::ranges::count_if(
        node_.ports(), [](const LocalPort& port) { return port.active() && !port.view.neighbor; });
    if (unnamed == 0) return;
    const auto advice = !neighbors ? "enable fabricprobe-neighbors.service, or set cabling_file"
                        : neighbors->troubles.empty()
                            ? std::string("turn on LLDP at the switches, or set cabling_file")
                            : fmt::format("{}", fmt::join(neighbors->troubles, "; "));
    say(true, "cables",
        fmt::format("the switch ports of {} are not known, so their faults cannot name both ends: {}",
                    unnamed, advice));
  }

  std::string how_cables_are_named() const {
    const auto& ports = node_.ports();
    if (std::ranges::any_of(ports, [](const LocalPort& port) { return port.view.can_read_leaf; }))
      return "one node under each leaf reads its uplinks";
    if (std::ranges::none_of(
            ports, [](const LocalPort& port) { return port.view.link_layer == LinkLayer::ethernet; }))
      return "not named; with fabricprobe-neighbors.service, one node under each leaf would read its uplinks";
    if (!routed_link_)
      return "not named, since no peer is behind a router, or the ports are bonds; the blame stays path or "
             "switch";
    if (setup_.config.probe.connection != Connection::direct)
      return "not named, since rdma_cm chooses the flow labels";
    const auto trace = routed_link_->and_then(trace_route);
    if (!trace) return "not named: " + trace.error().detail;
    if (std::ranges::all_of(trace->hops, &std::string::empty))
      return "not named, since no switch answers a trace; let them send ICMP time exceeded";
    auto hops = trace->hops;
    std::ranges::replace(hops, "", "*");
    return fmt::format(
        "a probe's route is {}; a cable is named only if the NIC and the switches keep each flow label on "
        "one route",
        fmt::join(hops, " "));
  }

  void describe_port(const LocalPort& port) {
    auto text = "rail " + port.view.rail;
    if (port.view.neighbor) text += ", cabled to " + to_string(*port.view.neighbor);
    if (const auto gid = choose_gid(port.report.port.gids, port.settings.gid))
      text += ", GID " + to_string(gid->address);
    if (const auto& capacity = port.view.capacity; capacity && is_pcie_bound(*capacity, *capacity))
      text += fmt::format(", limited to {} by PCIe", to_string(*capacity->pcie));
    say(true, "port " + to_string(port.id()),
        port.view.unusable ? "not probed: " + port.view.unusable->detail : text);
  }

  Async<> examine_peers() {
    const auto& members = setup_.membership.cluster->members();
    // Without a name, so that peers do not take this process for the node's exporter.
    Hello greeting;
    std::deque<std::pair<size_t, Future<Attempt<Call>>>> calls;
    for (size_t next = 0; next < members.size() || !calls.empty();) {
      if (next < members.size() && calls.size() < kParallelCalls) {
        greeting.to = members[next];
        if (next != setup_.membership.index) calls.emplace_back(next, start(loop_, dialer_.dial(greeting)));
        ++next;
        continue;
      }
      const auto call = co_await calls.front().second.get();
      judge_peer(members[calls.front().first], *call);
      calls.pop_front();
    }
    if (!offsets_.empty() && !paired_with_any_ && !node_.ports().empty())
      say(false, "rails", "no port pairs with a port of any peer: declare ports.rails");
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
    // The last such peer is the least likely to be under this node's own leaf.
    for (size_t i = 0; i < mine.size(); ++i) {
      if (match[i] && is_routed(mine[i], theirs.ports[*match[i]]))
        routed_link_ = node_.ports()[i].trace_order(theirs.ports[*match[i]]);
    }
    paired_with_any_ |= matched > 0 || theirs.ports.empty();
    say(true, subject,
        fmt::format("control address {}, {} of {} rails matched{}", to_string(call->address), matched,
                    mine.size(), theirs.paused ? ", paused" : ""));
    if (call->hello.members_digest != setup_.membership.cluster->members().digest())
      say(false, subject, "its list of peers differs: give every node the same one");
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
  const bool has_key_;
  asio::io_context loop_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{loop_.get_executor()};
  Workers workers_;
  Dialer dialer_;
  Node node_{0};
  std::vector<Duration> offsets_;
  bool paired_with_any_ = false;
  std::optional<Attempt<TraceOrder>> routed_link_;
  int problems_ = 0;
};

}  // namespace

Result<int> run_doctor(const ConfigSource& source) {
  const auto key_file = source.read().value_or(Config()).key_file;
  const bool has_key = ::access(key_file.c_str(), R_OK) == 0 || errno != EACCES;
  const auto setup = Setup::load_for_command(source, has_key ? Setup::KeyUse::cluster : Setup::KeyUse::none);
  if (setup) return Doctor(*setup, has_key).examine();
  fmt::print("PROBLEM  configuration: {}\n", setup.error());
  return 1;
}

}  // namespace fabricprobe
