#pragma once

#include <memory>
#include <optional>

#include "probe/base/reason.hpp"
#include "probe/verbs/address.hpp"
#include "probe/verbs/buffer.hpp"
#include "probe/verbs/handles.hpp"

namespace fabricprobe {

// One port's verbs context, protection domain and standing buffer. Calls may block for seconds, and may
// come from several threads at once.
class Device {
 public:
  // Each half of the standing buffer holds the largest message that a default probe sends.
  static constexpr size_t kHalfBytes = 128 * kKiB;

  static Attempt<std::shared_ptr<Device>> open(const PortId& port, const BufferOptions& options);

  Attempt<PortAddress> address(const GidRule& rule) const;
  Attempt<uint16_t> pkey_index(std::optional<uint16_t> partition) const;

  // Readable when there are events to take. Neither call blocks.
  int event_descriptor() const { return context_->async_fd; }
  struct Events {
    bool port_changed = false;
    bool fatal = false;
  };
  Events take_events();
  // Removal of some drivers sends no event, and waits until every process has closed the device.
  bool being_removed() const;

  bool is_iwarp() const { return context_->device->transport_type == IBV_TRANSPORT_IWARP; }
  const PortId& port() const { return port_; }
  const BufferOptions& options() const { return options_; }
  const ibv_device_attr& limits() const { return limits_; }
  ibv_context& context() const { return *context_; }
  ibv_pd& domain() const { return *domain_; }
  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }

 private:
  Attempt<ibv_port_attr> query_port() const;
  Attempt<std::vector<Gid>> gid_table(const ibv_port_attr& port, bool with_netdevs) const;

  PortId port_;
  BufferOptions options_;
  ibv_device_attr limits_{};
  bool listed_in_sysfs_ = false;
  // Torn down from the bottom up.
  Handle<ibv_context> context_;
  Handle<ibv_pd> domain_;
  std::shared_ptr<Buffer> buffer_;
};

}  // namespace fabricprobe
