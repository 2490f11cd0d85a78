#include "probe/measure/count.hpp"

#include <endian.h>

#include <bitset>
#include <thread>

#include "probe/measure/work.hpp"

namespace fabricprobe {
namespace {

constexpr uint32_t kSendDepth = 128;
// A receiver gets the routing header in front of each datagram.
constexpr uint32_t kRoutingHeaderBytes = 40;
// After the last packet that came, for those that are queued behind a job's.
constexpr Duration kLongestSilence = 500ms;

// The initiator begins, and the responder joins in with the first packet that reaches it.
class CountingEndpoint final : public Endpoint {
 public:
  CountingEndpoint(std::shared_ptr<Device> device, const EndpointOptions& options)
      : device_(std::move(device)), buffer_(device_->buffer()), role_(options.role), spec_(options.spec) {}

  Attempt<void> open(const GidRule& gid) {
    constexpr uint32_t kReceives = CountPlan::kPackets;
    return device_->address(gid)
        .transform([this](const PortAddress& port) { address_.port = port; })
        .and_then([this] {
          return Queues::create(device_, {.sends = kSendDepth,
                                          .receives = kReceives,
                                          .completions = kSendDepth + kReceives,
                                          .type = IBV_QPT_UD});
        })
        .and_then([this](std::unique_ptr<Queues> queues) {
          queues_ = std::move(queues);
          address_.queue_pairs = queues_->addresses();
          return queues_->start_datagrams(spec_.path);
        })
        .and_then([this] { return post_receives(); });
  }

  const EndpointAddress& address() const override { return address_; }

  Attempt<void> connect(const EndpointAddress& remote) override {
    if (remote.queue_pairs.size() != 1)
      return problem(Reason::address_mismatch, "a count takes one queue pair");
    remote_ = remote.queue_pairs.front();
    return queues_->address_handle(address_.port, remote.port, spec_.path)
        .transform([this](Handle<ibv_ah> handle) { way_ = std::move(handle); });
  }

  Measurement run(Time /*start*/) override {
    const auto gap = spec_.count->duration() / CountPlan::kPackets;
    const auto tick = std::max<Duration>(8 * gap, 1ms);
    // The responder's initiator may still be connecting, and ends it with cancel().
    const auto limit = Clock::now() + spec_.deadline() + (role_ == Role::responder ? 4s : 0s);
    auto last_activity = Clock::now();
    for (auto now = last_activity; now < limit; now = Clock::now()) {
      const bool last_look = cancelled_;
      const auto before = sent_ + arrived_;
      auto done = take_completions();
      // A late wake-up sends no more than another, so the pace is never passed.
      if (done && !last_look && (role_ == Role::initiator || arrived_ > 0)) done = send(tick / gap);
      if (!done) return {.problem = done.error()};
      if (sent_ + arrived_ != before) last_activity = now;
      const bool all_over =
          sent_ == CountPlan::kPackets && (arrived_ == sent_ || now > last_activity + kLongestSilence);
      if (last_look || (all_over && role_ == Role::initiator)) break;
      std::this_thread::sleep_until(now + tick);
    }
    return {.counted = PacketCount{highest_, highest_ - arrived_}};
  }

  Attempt<void> verify() override { return {}; }
  void cancel() override { cancelled_ = true; }

 private:
  // All at once, so that no stall of this thread can lose a packet. Their bytes do not matter.
  Attempt<void> post_receives() {
    ibv_sge piece{buffer_->scratch(), spec_.count->packet_bytes + kRoutingHeaderBytes, buffer_->lkey()};
    std::vector<ibv_recv_wr> requests(CountPlan::kPackets, {.sg_list = &piece, .num_sge = 1});
    return queues_->post(0, std::span(requests));
  }

  Attempt<void> send(uint64_t most) {
    ibv_sge piece{buffer_->scratch(), spec_.count->packet_bytes, buffer_->lkey()};
    std::vector<ibv_send_wr> requests;
    while (requests.size() < most && sent_ < std::min(CountPlan::kPackets, completed_ + kSendDepth)) {
      auto& request = requests.emplace_back(ibv_send_wr{
          .sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_SEND_WITH_IMM, .send_flags = IBV_SEND_SIGNALED});
      request.imm_data = htobe32(sent_++);
      request.wr.ud = {way_.get(), remote_.number, queue_key(remote_)};
    }
    return requests.empty() ? Attempt<void>() : queues_->post(0, std::span(requests));
  }

  Attempt<void> take_completions() {
    while (true) {
      const auto completions = queues_->poll();
      if (!completions) return pass_on(completions);
      if (completions->empty()) return {};
      for (const auto& completion : *completions) {
        if (completion.status != IBV_WC_SUCCESS) return std::unexpected(completion_problem(completion));
        const auto number = be32toh(completion.imm_data);
        if ((completion.opcode & IBV_WC_RECV) == 0) {
          ++completed_;
        } else if (number < seen_.size() && !seen_[number]) {
          seen_.set(number);
          ++arrived_;
          highest_ = std::max(highest_, number + 1);
        }
      }
    }
  }

  // Torn down from the bottom up.
  std::shared_ptr<Device> device_;
  std::shared_ptr<Buffer> buffer_;
  Handle<ibv_ah> way_;
  std::unique_ptr<Queues> queues_;

  Role role_;
  ProbeSpec spec_;
  EndpointAddress address_;
  QueuePairAddress remote_;
  std::atomic<bool> cancelled_ = false;

  uint32_t sent_ = 0;
  uint32_t completed_ = 0;
  std::bitset<CountPlan::kPackets> seen_;
  uint32_t arrived_ = 0;
  uint32_t highest_ = 0;
};

}  // namespace

Attempt<std::shared_ptr<Endpoint>> open_counting_endpoint(const std::shared_ptr<Device>& device,
                                                          const EndpointOptions& options) {
  auto endpoint = std::make_shared<CountingEndpoint>(device, options);
  // A NIC without datagrams, or without room for the receives, is not broken.
  if (const auto opened = endpoint->open(options.gid); !opened)
    return problem(Reason::unsupported, "cannot count packets: {}", opened.error().detail);
  return endpoint;
}

}  // namespace fabricprobe
