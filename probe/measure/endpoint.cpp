#include "probe/measure/endpoint.hpp"

#include <thread>

#include "probe/measure/count.hpp"
#include "probe/measure/light.hpp"
#include "probe/measure/transfer.hpp"
#include "probe/verbs/connection_manager.hpp"

namespace fabricprobe {
namespace {

// Room for three resends inside a light probe's step, on a NIC that can time out so soon.
constexpr Duration kLightAckTimeout = 60ms;
// When the responder begins to wait, the initiator may still be connecting or waiting for a common start.
constexpr Duration kResponderGrace = 8s;

class VerbsEndpoint final : public Endpoint {
 public:
  VerbsEndpoint(std::shared_ptr<Device> device, const EndpointOptions& options)
      : device_(std::move(device)), role_(options.role), spec_(options.spec) {
    // The depth is each end's own affair: a shallower queue only means more refills. mlx5 states its limit
    // in blocks, and an RC request takes four.
    if (plan())
      plan()->queue_depth = std::min<uint32_t>(plan()->queue_depth, device_->limits().max_qp_wr / 4 - 1);
  }

  Attempt<void> open(const EndpointOptions& options) {
    return device_->address(options.gid)
        .transform([this](const PortAddress& port) { address_.port = port; })
        .and_then([&] { return choose_buffer(options); })
        .transform([this](std::shared_ptr<Buffer> buffer) { buffer_ = std::move(buffer); })
        .and_then([this] { return Queues::create(device_, queue_sizes()); })
        .and_then([&](std::unique_ptr<Queues> queues) {
          queues_ = std::move(queues);
          address_.queue_pairs = queues_->addresses();
          if (spec_.connection == Connection::rdma_cm) return open_manager(options.ip);
          return queues_->initialise(spec_.path, remote_access()).and_then([this] {
            if (spec_.path.ece && address_.port.link_layer == LinkLayer::ethernet)
              address_.ece = queues_->ece();
            return post_receives();
          });
        })
        .and_then([this] { return prepare(); });
  }

  const EndpointAddress& address() const override { return address_; }

  Attempt<void> connect(const EndpointAddress& remote) override {
    const auto& mine = address_.port.gid;
    const auto& theirs = remote.port.gid;
    if (remote.queue_pairs.size() != queues_->size() || mine.type != theirs.type ||
        is_ipv4(mine.address) != is_ipv4(theirs.address)) {
      return problem(Reason::address_mismatch, "GID {} ({}) cannot talk to {} ({})", to_string(mine.address),
                     name_of(mine.type), to_string(theirs.address), name_of(theirs.type));
    }
    if (!manager_ && mine.type == GidType::infiniband &&
        Subnet::of(mine.address, 64) != Subnet::of(theirs.address, 64)) {
      return problem(Reason::address_mismatch,
                     "the ports are in different InfiniBand subnets; set probe.connection: rdma_cm");
    }
    remote_ = remote;
    const auto ack_timeout = plan() ? plan()->ack_timeout : kLightAckTimeout;
    if (!manager_) {
      return queues_->connect(address_.port, remote, spec_.path, ack_timeout).transform([this] {
        if (address_.ece && role_ == Role::responder) address_.ece = queues_->ece();
      });
    }
    return manager_->connect({*queues_, address_.port, remote, spec_.path, remote_access(), ack_timeout})
        .and_then([this] { return post_receives(); });
  }

  Measurement run(Time start) override {
    if (role_ == Role::responder) {
      if (!receiver_) return {};
      const auto kept_up = receiver_->keep_up(start + plan()->deadline + kResponderGrace, cancelled_);
      return kept_up ? Measurement{} : Measurement{.problem = kept_up.error()};
    }
    std::this_thread::sleep_until(start);
    const auto& labels = spec_.path.flow_labels;
    const bool several_flows = std::ranges::count(labels, labels.front()) < std::ssize(labels);
    const Wire wire{*queues_, *buffer_, remote_, cancelled_, device_->is_iwarp(), several_flows};
    return plan() ? run_transfer(wire, *plan()) : run_light_probe(wire, spec_.path);
  }

  Attempt<void> verify() override {
    if (!plan() || sends_data()) return {};
    // With relaxed ordering an acknowledged write may still be on its way to memory.
    queues_->halt();
    const auto intact = buffer_->sink_holds(bytes_touched(*plan()), plan()->seed);
    if (!intact) return pass_on(intact);
    if (!*intact) {
      return problem(Reason::corrupt, "the bytes that reached {} are not those sent",
                     to_string(device_->port()));
    }
    return {};
  }

  bool has_heard() override {
    const auto next = queues_->next_expected_packet();
    return next && *next != remote_.queue_pairs.front().first_psn;
  }

  void cancel() override { cancelled_ = true; }

 private:
  std::optional<TransferPlan>& plan() { return spec_.transfer; }
  bool sends_data() { return (plan()->operation == Operation::read) == (role_ == Role::responder); }
  bool takes_sends() { return plan() && plan()->operation == Operation::send && role_ == Role::responder; }

  Attempt<void> open_manager(const std::optional<Address>& ip) {
    auto manager = ConnectionManager::open(device_->port(), ip, role_ == Role::responder);
    if (!manager) return pass_on(manager);
    manager_ = std::move(*manager);
    address_.rendezvous = manager_->rendezvous();
    return {};
  }

  Attempt<void> post_receives() {
    return takes_sends() ? receiver_.emplace(*queues_, *buffer_, *plan()).top_up() : Attempt<void>();
  }

  Attempt<std::shared_ptr<Buffer>> choose_buffer(const EndpointOptions& options) {
    const auto half = std::max<size_t>(plan() ? plan()->message_bytes : 0, Device::kHalfBytes);
    if (plan() && plan()->memory != Memory::host) return options.make_buffer(*device_, half);
    if (half == Device::kHalfBytes && !spec_.numa_node) return device_->buffer();
    auto placement = device_->options();
    if (spec_.numa_node) placement.numa_node = spec_.numa_node;
    return make_host_buffer(device_->domain(), device_->port(), half, placement);
  }

  QueueSizes queue_sizes() {
    QueueSizes sizes{.queue_pairs = spec_.path.flow_labels.size()};
    if (role_ == Role::initiator) sizes.sends = plan() ? plan()->queue_depth + 1 : 4;
    if (takes_sends()) sizes.receives = plan()->queue_depth;
    // After an error every request completes, signalled or not, and an overrun would break the queue.
    sizes.completions = (sizes.sends + sizes.receives) * sizes.queue_pairs;
    return sizes;
  }

  unsigned remote_access() {
    // iWARP delivers the answer to a READ as a write, and its transfers end in a READ.
    if (device_->is_iwarp()) return IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    if (role_ == Role::initiator || takes_sends()) return 0;
    if (!plan()) return IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    return sends_data() ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
  }

  Attempt<void> prepare() {
    if (role_ == Role::responder && remote_access() != 0) {
      address_.rkey = buffer_->rkey();
      address_.buffer = buffer_->scratch();
      if (plan()) address_.buffer = sends_data() ? buffer_->source() : buffer_->sink();
    }

    if (plan() && sends_data()) return buffer_->fill_source(bytes_touched(*plan()), plan()->seed);
    return {};
  }

  // Torn down from the bottom up.
  std::shared_ptr<Device> device_;
  std::shared_ptr<Buffer> buffer_;
  std::unique_ptr<ConnectionManager> manager_;
  std::unique_ptr<Queues> queues_;
  std::optional<Receiver> receiver_;

  Role role_;
  ProbeSpec spec_;
  EndpointAddress address_;
  EndpointAddress remote_;
  std::atomic<bool> cancelled_ = false;
};

Attempt<void> probe_itself(const std::shared_ptr<Device>& device, const GidRule& gid) {
  EnumMap<Role, std::shared_ptr<Endpoint>> ends;
  for (const auto role : values_of<Role>()) {
    auto opened = open_endpoint(device, {.role = role, .spec = {.path = {.flow_labels = {1}}}, .gid = gid});
    if (!opened) return pass_on(opened);
    ends[role] = std::move(*opened);
  }
  if (device->is_iwarp()) return {};
  const auto& [initiator, responder] = ends.items;
  const auto connected = responder->connect(initiator->address()).and_then([&] {
    return ends[Role::initiator]->connect(ends[Role::responder]->address());
  });
  if (!connected) return pass_on(connected);
  const auto measured = initiator->run(Clock::now());
  return measured.problem ? std::unexpected(*measured.problem) : Attempt<void>();
}

}  // namespace

Attempt<void> test_queue_pairs(const std::shared_ptr<Device>& device, const GidRule& gid) {
  const auto tested = probe_itself(device, gid);
  // A port need not have a route to itself.
  const bool own_trouble =
      !tested && (tested.error().reason == Reason::local_setup || tested.error().reason == Reason::nic_error);
  return own_trouble ? tested : Attempt<void>();
}

Attempt<std::shared_ptr<Endpoint>> open_endpoint(const std::shared_ptr<Device>& device,
                                                 const EndpointOptions& options) {
  if (auto valid = check_limits(options.spec); !valid) return pass_on(valid);
  if (options.spec.count) return open_counting_endpoint(device, options);
  auto endpoint = std::make_shared<VerbsEndpoint>(device, options);
  if (auto opened = endpoint->open(options); !opened) return pass_on(opened);
  return endpoint;
}

}  // namespace fabricprobe
