// An open device, through which every verbs call learns whether it is to hang or to fail.
#pragma once

#include <infiniband/verbs.h>

#include <mutex>
#include <string_view>

#include "port.hpp"
#include "records.hpp"

namespace verbs_double {

class Context : public ibv_context {
 public:
  explicit Context(ibv_device& opened);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  static Context& of(ibv_context* context) { return *static_cast<Context*>(context); }
  const Port& port() const { return port_; }
  // Whether the port has changed since the last call.
  bool take_event() const;

  // Waits while the call is to hang. Then, if it is to fail or the device is gone, sets errno to EIO.
  bool refuses(std::string_view call);
  // For the calls that destroy something, which never fail.
  void hold(std::string_view call);

 private:
  bool has_fault(std::string_view kind, std::string_view call);

  Port port_;
  std::string events_;  // a pipe, to which the fault functions write
  std::mutex mutex_;
  Seconds looked_ = -kUnlimited;
  Settings faults_;
  bool present_ = true;
};

// Adds one to the node's count, if $FLEET/NODE/double/firmware_commands exists: the count is its size.
void count_firmware_command();

// The calls that verbs.h makes through the context. They are in queues.cpp.
ibv_context_ops queue_operations();

}  // namespace verbs_double
