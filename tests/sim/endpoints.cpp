#include "tests/sim/endpoints.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kQueuePairSetUp = 2ms;
constexpr Duration kLightDeadline = 250ms;

// An end's address is the number of its node and that of its rail.
class ModelEndpoints final : public EndpointSet {
 public:
  ModelEndpoints(Fleet& fleet, size_t node, Role role) : fleet_(fleet), node_(node), role_(role) {}

  Async<> open() override {
    for (auto& end : ends) end.address = {.buffer = node_, .rkey = static_cast<uint32_t>(rail_of(end.port))};
    co_return;
  }
  Async<> connect() override { co_return; }
  void begin_run(Time start_at) override { start_at_ = start_at + kQueuePairSetUp; }
  Async<> end_run() override {
    auto& first = ends.front();
    if (first.spec.count) return sleep_for(first.problem ? 0s : first.spec.count->duration());
    if (!first.spec.transfer) return light_probes();
    return ends.size() == 1 ? transfer(first) : transfers();
  }
  Async<> close() override {
    for (auto& end : ends) {
      if (end.spec.asks_if_heard && role_ == Role::responder)
        end.measured.heard =
            !fleet_.fabric.is_cut(route_of(end).reversed(), end.spec.path.flow_labels.front());
      if (end.spec.count && !end.problem && !end.measured.counted)
        end.measured.counted = fleet_.fabric.count({end.remote.buffer, node_, end.remote.rkey}, Clock::now());
    }
    co_return;
  }

 private:
  Route route_of(const End& end) const { return {node_, end.remote.buffer, end.remote.rkey}; }

  Async<> light_probes() {
    Duration longest{};
    for (auto& end : ends) {
      if (end.problem) continue;
      end.measured = fleet_.fabric.light_probe(route_of(end), end.spec.path, Clock::now());
      if (end.measured.problem) longest = kLightDeadline;
      ++fleet_.probes;
    }
    return sleep_for(kQueuePairSetUp + longest);
  }

  Async<> transfers() {
    const auto run = [](ModelEndpoints& self, End& end) -> Async<bool> {
      co_await self.transfer(end);
      co_return true;
    };
    std::vector<Async<bool>> runs;
    runs.reserve(ends.size());
    for (auto& end : ends) runs.push_back(run(*this, end));
    co_await all_of(loop(), std::move(runs));
  }

  Async<> transfer(End& end) {
    if (end.problem || role_ == Role::responder) co_return;
    co_await sleep_for(start_at_ - Clock::now());
    const auto route = route_of(end);
    Flow flow;
    fleet_.fabric.begin(flow, route, end.spec, Clock::now());
    while (Clock::now() < flow.stops()) co_await sleep_for(flow.stops() - Clock::now());
    end.measured = fleet_.fabric.end(flow);
    // Only a spot check is this short.
    const bool is_spot_check = flow.plan.expected_time < 3 * kSpotCheckTime / 2;
    fleet_.harm.add(route, flow.began, end.measured.wire_time, is_spot_check);
  }

  Fleet& fleet_;
  size_t node_;
  Role role_;
  Time start_at_;
};

}  // namespace

std::unique_ptr<EndpointSet> model_endpoints(Fleet& fleet, size_t node, Role role) {
  return std::make_unique<ModelEndpoints>(fleet, node, role);
}

}  // namespace fabricprobe::sim
