#include "context.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <thread>

namespace verbs_double {
namespace {

// Less than a test needs to start its next command, and enough to spare a transfer most reads.
constexpr Seconds kFaultsLifetime = 2e-3;

// By the driver's source, mlx5 asks its firmware for each of these.
constexpr auto kFirmwareCalls = std::to_array<std::string_view>(
    {"ibv_open_device", "ibv_close_device", "ibv_query_port", "ibv_alloc_pd", "ibv_dealloc_pd", "ibv_reg_mr",
     "ibv_dereg_mr", "ibv_create_cq", "ibv_destroy_cq", "ibv_create_qp", "ibv_modify_qp", "ibv_destroy_qp"});

}  // namespace

void count_firmware_command() {
  static const int tally = ::open((node_folder(own_node()) + "/double/firmware_commands").c_str(),
                                  O_WRONLY | O_APPEND | O_CLOEXEC);
  if (tally >= 0) std::ignore = ::write(tally, ".", 1);
}

Context::Context(ibv_device& opened)
    : ibv_context{.device = &opened,
                  .ops = queue_operations(),
                  .cmd_fd = ::memfd_create(opened.dev_name, MFD_CLOEXEC),
                  .num_comp_vectors = 1},
      port_(own_node(), opened.name),
      events_(std::format("{}/double/events/{}.{}.{}", node_folder(own_node()), std::string(opened.name),
                          ::getpid(), cmd_fd)) {
  ::mkfifo(events_.c_str(), 0666);
  async_fd = ::open(events_.c_str(), O_RDWR | O_CLOEXEC);
}

Context::~Context() {
  ::unlink(events_.c_str());
  ::close(cmd_fd);
  ::close(async_fd);
}

bool Context::take_event() const {
  char event = 0;
  return ::read(async_fd, &event, 1) == 1;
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
  if (std::ranges::contains(kFirmwareCalls, call)) count_firmware_command();
  while (has_fault("hang", call)) std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

bool Context::refuses(std::string_view call) {
  hold(call);
  if (!has_fault("fail", call)) return false;
  errno = EIO;
  return true;
}

}  // namespace verbs_double
