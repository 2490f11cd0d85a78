// Makes a node's tree of plain files behave like sysfs, by standing in for open and openat: byte counters
// move, and the files of a device can hang.

// Fortified headers define open inline, and this file must define it.
#undef _FORTIFY_SOURCE

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstdlib>
#include <thread>

#include "context.hpp"
#include "jobs.hpp"
#include "port.hpp"

namespace verbs_double {
namespace {

struct ByteCounter {
  std::string_view file;
  Direction direction;
  uint64_t bytes_per_count = 1;
  bool once_a_second = false;

  bool of_netdev() const { return file.starts_with("/statistics/"); }
};

constexpr auto kByteCounters = std::to_array<ByteCounter>({
    // mlx5
    {.file = "/counters/port_xmit_data", .direction = kTransmit, .bytes_per_count = 4},
    {.file = "/counters/port_rcv_data", .direction = kReceive, .bytes_per_count = 4},
    // ionic
    {.file = "/hw_counters/tx_rdma_ucast_bytes", .direction = kTransmit},
    {.file = "/hw_counters/rx_rdma_ucast_bytes", .direction = kReceive},
    // bnxt_re
    {.file = "/hw_counters/tx_bytes", .direction = kTransmit, .once_a_second = true},
    {.file = "/hw_counters/rx_bytes", .direction = kReceive, .once_a_second = true},
    // any netdev
    {.file = "/statistics/tx_bytes", .direction = kTransmit},
    {.file = "/statistics/rx_bytes", .direction = kReceive},
});

std::string control_folder() { return node_folder(own_node()) + "/double/"; }

std::string real_path(int file) {
  std::array<char, PATH_MAX> path;
  const auto size = ::readlink(("/proc/self/fd/" + std::to_string(file)).c_str(), path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// The RDMA device that the file belongs to. The folder `owners` names one for each netdev and PCI function.
std::string owner_of(std::string_view path) {
  const auto name_after = [&](std::string_view mark) {
    const auto at = path.rfind(mark);
    const auto rest = at == std::string_view::npos ? "" : path.substr(at + mark.size());
    return std::string(rest.substr(0, rest.find('/')));
  };
  if (!path.contains("/sys/devices/")) return {};
  if (auto device = name_after("/infiniband/"); !device.empty()) return device;
  if (const auto netdev = name_after("/net/"); !netdev.empty())
    return read_text(control_folder() + "owners/" + netdev);
  // The last part of the path that has a colon is the function's address.
  const auto address = path.substr(path.rfind('/', path.rfind(':')) + 1);
  return read_text(control_folder() + "owners/" + std::string(address.substr(0, address.find('/'))));
}

uint64_t bytes_moved(const Port& port, NodeRecord& record, const ByteCounter& counter) {
  const auto device = port.position("device");
  auto& count = (counter.of_netdev() ? record.netdev_bytes : record.rdma_bytes)[device][counter.direction];
  const auto time = counter.once_a_second ? std::floor(now()) : now();
  uint64_t bytes = counter.once_a_second ? count.total_at_last_second() : count.total();
  for (const auto& job : jobs_of(port.node())) {
    if (job.device == device && job.tcp == counter.of_netdev())
      bytes += static_cast<uint64_t>(job.bytes_at(time));
  }
  return count.shown(bytes);
}

// Swaps the file for one in memory, which holds the sum of the file's own number and the traffic.
void add_traffic(int file, int flags, const Port& port, const ByteCounter& counter) {
  const auto record = map_record(own_node());
  std::array<char, 32> own{};
  if (!record || ::pread(file, own.data(), own.size() - 1, 0) <= 0 || own[0] < '0' || own[0] > '9') return;
  const uint64_t traffic = bytes_moved(port, *record, counter) / counter.bytes_per_count;
  const auto text = std::to_string(std::strtoull(own.data(), nullptr, 10) + traffic) + '\n';
  const int copy = ::memfd_create("counter", MFD_CLOEXEC);
  if (::pwrite(copy, text.data(), text.size(), 0) > 0) ::dup3(copy, file, flags & O_CLOEXEC);
  ::close(copy);
}

// On mlx5. The kernel fetches all hw_counters at once, and keeps them for 10 ms.
bool asks_firmware(std::string_view name) {
  thread_local std::string cached_folder;
  thread_local Seconds cached_until = 0;
  const auto folder = name.substr(0, name.rfind('/') + 1);
  if (folder.ends_with("/hw_counters/")) {
    if (folder == cached_folder && now() < cached_until) return false;
    cached_folder = folder;
    cached_until = now() + 0.01;
    return true;
  }
  constexpr auto kPortFiles = std::to_array<std::string_view>({"state", "phys_state", "rate", "lid"});
  return folder.ends_with("/counters/") ||
         (name.contains("/ports/") && std::ranges::contains(kPortFiles, name.substr(folder.size())));
}

void act_as_sysfs(int file, std::string_view name, int flags) {
  // The entries of a table are opened by their index alone. Those of pkeys come from the firmware.
  if (asks_firmware(name) || (!name.contains('/') && real_path(file).contains("/pkeys/")))
    count_firmware_command();
  const auto* counter = std::ranges::find_if(kByteCounters, [&](const ByteCounter& candidate) {
    return name.ends_with(candidate.file.substr(candidate.file.rfind('/') + 1));
  });
  const bool may_hang = exists(control_folder() + "sysfs_may_hang");
  if (counter == kByteCounters.end() && !may_hang) return;

  const auto path = real_path(file);
  const auto device = owner_of(path);
  if (device.empty()) return;
  const Port port(own_node(), device);
  const std::string_view use = (flags & O_DIRECTORY) != 0 ? "listings" : "reads";
  while (may_hang && port.faults().lists("sysfs_hang", use))
    std::this_thread::sleep_for(std::chrono::milliseconds(100));

  counter = std::ranges::find_if(kByteCounters, [&](const ByteCounter& c) { return path.ends_with(c.file); });
  if (counter != kByteCounters.end()) add_traffic(file, flags, port, *counter);
}

int open_file(int folder, const char* path, int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const auto file =
      static_cast<int>(::syscall(SYS_openat, folder, path, flags, creates ? va_arg(rest, int) : 0));
  if (file < 0 || (flags & (O_ACCMODE | O_PATH)) != O_RDONLY || own_node() == 0) return file;
  if (const std::string_view name = path; !name.starts_with('/') || name.contains("/sys/")) {
    const int number = errno;
    act_as_sysfs(file, name, flags);
    errno = number;
  }
  return file;
}

}  // namespace
}  // namespace verbs_double

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = verbs_double::open_file(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return file;
}
int openat(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = verbs_double::open_file(folder, path, flags, rest);
  va_end(rest);
  return file;
}
[[gnu::alias("open")]] int open64(const char* path, int flags, ...);
[[gnu::alias("openat")]] int openat64(int folder, const char* path, int flags, ...);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
