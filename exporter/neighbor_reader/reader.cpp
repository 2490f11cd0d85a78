#include "exporter/neighbor_reader/reader.hpp"

#include "exporter/neighbor_reader/lldp.hpp"

namespace fabricprobe {
namespace {

// The netdevs of pods come and go.
constexpr size_t kMostCablesKept = 256;

}  // namespace

void keep_last_answers(Neighbors& fresh, const Neighbors& before) {
  for (const auto& cable : before.cables) {
    if (fresh.cables.size() < kMostCablesKept &&
        std::ranges::count(fresh.cables, cable.device, &SeenCable::device) == 0)
      fresh.cables.push_back({cable.device, cable.end, false});
  }
}

Result<void> update_neighbors(const std::filesystem::path& file, const std::string& lldp_socket,
                              SwitchAsker& switches) {
  const auto infiniband = linked_infiniband_ports();
  auto neighbors = switches.look(infiniband, Clock::now());
  if (const auto cables = ask_lldpd(lldp_socket)) {
    neighbors.cables.insert(neighbors.cables.end(), cables->begin(), cables->end());
  } else {
    neighbors.troubles.push_back("Ethernet: " + cables.error());
  }
  const auto now = std::chrono::system_clock::now();
  keep_last_answers(neighbors, read_neighbors(file, now).value_or(Neighbors()));
  return write_neighbors(file, neighbors, now);
}

}  // namespace fabricprobe
