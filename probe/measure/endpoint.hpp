#pragma once

#include <functional>
#include <memory>

#include "probe/measure/measurement.hpp"
#include "probe/measure/plan.hpp"

namespace fabricprobe {

class Buffer;
class Device;

enum class Role : uint8_t { initiator, responder };
constexpr auto names_of(Role) { return names("initiator", "responder"); }

// One end of one probe. The peer can reach this node's memory only while it exists.
// Calls block, and come in the order below, from one thread at a time.
class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  virtual const EndpointAddress& address() const = 0;
  virtual Attempt<void> connect(const EndpointAddress& remote) = 0;
  // The initiator drives the traffic, from `start` on. The responder does what little it must.
  virtual Measurement run(Time start) = 0;
  // After a complete transfer: whether the right bytes arrived, if this is the end that received them.
  virtual Attempt<void> verify() = 0;

  // Whether any of the peer's requests has come in.
  virtual bool has_heard() { return false; }

  // Makes run() return soon. From any thread.
  virtual void cancel() = 0;
};

struct EndpointOptions {
  Role role = Role::initiator;
  ProbeSpec spec;
  GidRule gid;
  std::optional<Address> ip;  // of the port, for rdma_cm
  // For a transfer in other memory than the host's.
  std::function<Attempt<std::shared_ptr<Buffer>>(Device&, size_t half_bytes)> make_buffer;
};

// A light probe from a port to itself, which shows whether its NIC takes commands and work requests.
Attempt<void> test_queue_pairs(const std::shared_ptr<Device>& device, const GidRule& gid);

Attempt<std::shared_ptr<Endpoint>> open_endpoint(const std::shared_ptr<Device>& device,
                                                 const EndpointOptions& options);

}  // namespace fabricprobe
