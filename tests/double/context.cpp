#include "context.hpp"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

namespace verbs_double {
namespace {

// Less than a test needs to start its next command, and enough to spare a transfer most reads.
constexpr Seconds kFaultsLifetime = 2e-3;

}  // namespace

Context::Context(ibv_device& opened)
    : ibv_context{.device = &opened,
                  .ops = queue_operations(),
                  .cmd_fd = ::memfd_create(opened.dev_name, MFD_CLOEXEC),
                  .async_fd = ::eventfd(0, EFD_CLOEXEC),
                  .num_comp_vectors = 1},
      port_(own_node(), opened.name) {}

Context::~Context() {
  ::close(cmd_fd);
  ::close(async_fd);
}

bool Context::has_fault(std::string_view kind, std::string_view call) {
  const std::scoped_lock lock(mutex_);
  if (const auto time = now(); time > looked_ + kFaultsLifetime) {
    looked_ = time;
    faults_ = port_.faults();
    present_ = port_.present();
  }
  return (kind == "fail" && !present_) || faults_.lists(kind, call) || faults_.lists(kind, "all");
}

void Context::hold(std::string_view call) {
  while (has_fault("hang", call)) std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

bool Context::refuses(std::string_view call) {
  hold(call);
  if (!has_fault("fail", call)) return false;
  errno = EIO;
  return true;
}

}  // namespace verbs_double
