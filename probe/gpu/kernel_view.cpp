#include "probe/gpu/kernel_view.hpp"

#include <unistd.h>

#include "probe/base/text.hpp"
#include "probe/hardware/pci.hpp"

namespace fabricprobe {

bool is_sibling_process(unsigned pid) {
  const auto status = read_text_file(fmt::format("/proc/{}/status", pid), 64 * kKiB);
  return status && status->contains(fmt::format("\nPPid:\t{}\n", ::getppid()));
}

bool sees_every_process() {
  // The kernel gives its first PID namespace a fixed inode number, PROC_PID_INIT_INO.
  return link_name("/proc/self/ns/pid") == "pid:[4026531836]";
}

uint64_t cached_bytes_on(unsigned numa_node) {
  const auto meminfo =
      read_text_file(fmt::format("/sys/devices/system/node/node{}/meminfo", numa_node), 64 * kKiB)
          .value_or("");
  uint64_t bytes = 0;
  for (const auto line : split(meminfo, "\n")) {
    const auto words = split(line, " ");  // Node 1 FilePages: 4096 kB
    if (words.size() == 5 && (words[2] == "FilePages:" || words[2] == "KReclaimable:"))
      bytes += parse_number<uint64_t>(words[3]).value_or(0) * kKiB;
  }
  return bytes;
}

std::vector<PcieLink> pcie_path_of(const std::string& bus_id) {
  SysfsFiles files;
  std::error_code ignored;
  return read_capable_path(files, std::filesystem::canonical("/sys/bus/pci/devices/" + bus_id, ignored));
}

}  // namespace fabricprobe
