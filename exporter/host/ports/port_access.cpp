#include "exporter/host/ports/port_access.hpp"

#include "probe/measure/endpoint.hpp"
#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

// A device that is being removed or reset fails calls for a moment too.
constexpr int kErrorsToAccuse = 2;

}  // namespace

void PortAccess::refresh(const Port& port, const PortSettings& settings, bool suspect) {
  const BufferOptions options{settings.numa_node ? settings.numa_node : port.numa_node,
                              settings.relaxed_ordering};
  if (device && device->options() != options) device.reset();
  const bool needs_test = suspect || problem || !device;
  const auto usable = (device ? device : Device::open(port.id, options))
                          .and_then([&](std::shared_ptr<Device> open) {
                            device = std::move(open);
                            return device->address(settings.gid);
                          })
                          .and_then([&](const PortAddress& found) {
                            address = found;
                            return needs_test ? test_queue_pairs(device, settings.gid) : Attempt<void>();
                          });
  problem = usable ? std::nullopt : std::optional(usable.error());
  nic_errors = problem && problem->reason == Reason::nic_error ? nic_errors + 1 : 0;
  tested = nic_errors == 0 || nic_errors >= kErrorsToAccuse;
  if (!tested) problem->reason = Reason::local_setup;
}

bool PortAccess::same_as(const PortAccess& other) const {
  const auto essence = [](const PortAccess& access) {
    return std::tuple(
        access.device, access.problem, access.tested,
        access.address ? std::optional(std::pair(access.address->gid, access.address->mtu)) : std::nullopt);
  };
  return essence(*this) == essence(other);
}

}  // namespace fabricprobe
