#include "route.hpp"

#include <algorithm>
#include <chrono>
#include <random>

#include "jobs.hpp"

namespace verbs_double {
namespace {

constexpr Seconds kRefreshInterval = 0.1;
constexpr uint32_t kLargestSmallFrame = 512;
constexpr double kInfiniBandHeaderBytes = 26;
// With Ethernet's preamble and gap, IPv4 and UDP.
constexpr double kRoceHeaderBytes = 82;
constexpr ByDirection<std::string_view> kDirectionNames{"transmit", "receive"};

// What the local end transmits, the remote end receives.
Direction seen_from(size_t end, Direction direction) {
  return (end == 0) == (direction == kTransmit) ? kTransmit : kReceive;
}

std::mt19937_64& generator() {
  thread_local std::mt19937_64 engine(std::chrono::steady_clock::now().time_since_epoch().count());
  return engine;
}

}  // namespace

void Bottleneck::set_capacity(double capacity, double job_rate) {
  capacity_ = capacity;
  job_rate_ = job_rate;
}

bool Bottleneck::find_rivals(Seconds since) {
  rivals_.clear();
  for (const auto& claim : *channel_) {
    if (&claim != claim_ && claim.until > since) rivals_.push_back({claim.from, claim.until, claim.demand});
  }
  return !rivals_.empty();
}

// An equal part, or what the others leave if that is more.
double Bottleneck::share(Seconds time, Seconds& valid_until) const {
  double users = job_rate_ > 0 ? 2 : 1;
  double taken = job_rate_;
  for (const auto& rival : rivals_) {
    if (rival.until <= time) continue;
    valid_until = std::min(valid_until, rival.from > time ? rival.from : rival.until);
    if (rival.from > time) continue;
    users += 1;
    taken += rival.demand;
  }
  return std::max(capacity_ / users, capacity_ - taken);
}

void Bottleneck::claim(Seconds from, Seconds until, double demand) {
  while (claim_ == nullptr) {
    auto& oldest = *std::ranges::min_element(*channel_, {}, [](const Claim& c) { return c.until.load(); });
    Seconds lapsed = oldest.until;
    if (lapsed > from) return;
    if (oldest.until.compare_exchange_strong(lapsed, until)) claim_ = &oldest;
  }
  claim_->from = from;
  claim_->until = until;
  claim_->demand = demand;
}

double Path::capacity() const {
  return std::ranges::min_element(bottlenecks, {}, &Bottleneck::capacity)->capacity();
}

double Path::share(Seconds time, Seconds& valid_until) const {
  double rate = kUnlimited;
  for (const auto& bottleneck : bottlenecks) rate = std::min(rate, bottleneck.share(time, valid_until));
  return rate;
}

Route::Route(const Port& local, const ibv_qp_attr& connection)
    : address_(connection.ah_attr),
      peer_node_(node_of_queue_pair(connection.dest_qp_num)),
      mtu_(128U << connection.path_mtu),
      overhead_(1 + (local.ethernet() ? kRoceHeaderBytes : kInfiniBandHeaderBytes) / mtu_) {
  auto record = map_record(peer_node_);
  if (!record) return;
  const auto& remote = record->queue_pair(connection.dest_qp_num);
  if (remote.number != connection.dest_qp_num) return;
  // Not a copy of `local`, whose wiring may have changed since the device was opened.
  add_end(Port(local.node(), local.device()), map_record(local.node()));
  add_end(Port(peer_node_, remote.device.data()), std::move(record));
}

void Route::add_end(const Port& port, std::shared_ptr<NodeRecord> record) {
  const size_t end = ends_.size();
  for (const auto direction : {kTransmit, kReceive}) {
    auto& path = paths_[direction];
    const auto own = seen_from(end, direction);
    path.bottlenecks[2 * end] = Bottleneck(record->cards[port.position("card")][own]);
    path.bottlenecks[2 * end + 1] = Bottleneck(record->cables[port.position("cable")][own]);
    path.counts[own] = &record->rdma_bytes[port.position("device")][own];
  }
  ends_.push_back({.port = port,
                   .record = std::move(record),
                   .noise = std::normal_distribution()(generator()),
                   .luck = std::uniform_real_distribution(0.0, 100.0)(generator())});
}

bool Route::leads_to(const ibv_qp_attr& connection) const {
  return !ends_.empty() && node_of_queue_pair(connection.dest_qp_num) == peer_node_ &&
         connection.ah_attr.dlid == address_.dlid &&
         std::ranges::equal(connection.ah_attr.grh.dgid.raw, address_.grh.dgid.raw);
}

bool Route::is_loopback() const {
  return ends_[0].port.node() == peer_node_ && ends_[0].port.device() == ends_[1].port.device();
}

void Route::refresh(Seconds time) {
  if (ends_.empty() || time < refreshed_ + kRefreshInterval) return;
  refreshed_ = time;
  const auto& local = ends_[0].port;
  const auto& remote = ends_[1].port;
  const bool connected = local.wiring().text("segment") == remote.wiring().text("segment") &&
                         local.state() == IBV_PORT_ACTIVE && remote.state() == IBV_PORT_ACTIVE &&
                         remote.has_address(address_);
  fate_ = connected ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR;
  if (!connected) return;

  for (auto& path : paths_) {
    path.queue_pair_ceiling = kUnlimited;
    path.loses_large_frames = path.corrupts = false;
  }
  for (size_t end = 0; end < ends_.size(); ++end) {
    auto faults = ends_[end].port.faults();
    const auto other = "n" + std::to_string(ends_[1 - end].port.node());
    if (!faults.text("only_with").empty() && !faults.lists("only_with", other)) faults = {};
    apply_limits(end, faults);
    apply_faults(end, faults);
  }
}

void Route::apply_limits(size_t end, const Settings& faults) {
  const auto& [port, record, noise, luck] = ends_[end];
  double jobs_on_card = 0;
  double jobs_on_cable = 0;
  for (const auto& job : jobs_of(port.node())) {
    if (job.running() && job.card == port.position("card")) jobs_on_card += job.rate;
    if (job.running() && job.cable == port.position("cable")) jobs_on_cable += job.rate;
  }
  // A port that vanishes just now has no rate, and nothing may divide by zero.
  const double line = std::max(port.line_rate() / overhead_, 1.0);
  const double pcie = port.pcie_rate();
  const bool slow_now = luck < faults.number("slow_transfers", 100);

  for (const auto direction : {kTransmit, kReceive}) {
    auto& path = paths_[direction];
    double speed = 1;
    if (slow_now && faults.lists("slow", kDirectionNames[seen_from(end, direction)]))
      speed = std::clamp((faults.number("speed") + noise * faults.number("sigma")) / 100, 0.001, 1.0);
    path.bottlenecks[2 * end].set_capacity(pcie * speed, jobs_on_card);
    path.bottlenecks[2 * end + 1].set_capacity(line * port.wiring().number("members", 1) * speed,
                                               jobs_on_cable);
    path.queue_pair_ceiling =
        std::min(path.queue_pair_ceiling, line * port.wiring().number("one_qp", 100) / 100);
  }
}

void Route::apply_faults(size_t end, const Settings& faults) {
  // A loopback turns round inside the NIC, so what the cable loses does not concern it.
  const bool loopback = is_loopback();
  if (faults.lists(loopback ? "no_loopback" : "cut_off", "yes")) fate_ = IBV_WC_RETRY_EXC_ERR;
  if (fate_ == IBV_WC_SUCCESS && faults.lists("completion_errors", "yes"))
    fate_ = end == 0 ? IBV_WC_LOC_QP_OP_ERR : IBV_WC_REM_OP_ERR;
  for (const auto direction : {kTransmit, kReceive}) {
    const auto name = kDirectionNames[seen_from(end, direction)];
    paths_[direction].loses_large_frames |= !loopback && faults.lists("large_frames_lost", name);
    paths_[direction].corrupts |= faults.lists("corrupt", name);
  }
}

QueuePairRecord* Route::peer(uint32_t number) const {
  if (ends_.empty()) return nullptr;
  auto& record = ends_[1].record->queue_pair(number);
  return record.number == number ? &record : nullptr;
}

ibv_wc_status Route::fate_of(Direction direction, uint32_t bytes) const {
  const bool lost = paths_[direction].loses_large_frames && std::min(bytes, mtu_) > kLargestSmallFrame;
  return lost ? IBV_WC_RETRY_EXC_ERR : fate_;
}

}  // namespace verbs_double
