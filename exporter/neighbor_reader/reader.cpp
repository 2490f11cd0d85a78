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

Result<void> NeighborReader::update() {
  const auto now = std::chrono::system_clock::now();
  const auto before = read_neighbors(options_.output, now).value_or(Neighbors());
  const auto infiniband = linked_infiniband_ports();
  ports_.keep_only(infiniband);
  auto neighbors = switches_.look(infiniband, Clock::now());
  const auto wanted = read_leaves_to_read(leaves_to_read_file(options_.state_dir));
  for (const auto& port : infiniband) {
    const auto cable = std::ranges::find(neighbors.cables, to_string(port), &SeenCable::device);
    if (cable == neighbors.cables.end()) continue;
    neighbors.uplinks.append_range(uplinks_.look(
        port, cable->end, std::ranges::contains(wanted, cable->device), before.uplinks, Clock::now()));
  }
  if (const auto cables = ask_lldpd(options_.lldp_socket)) {
    neighbors.cables.insert(neighbors.cables.end(), cables->begin(), cables->end());
  } else {
    neighbors.troubles.push_back("Ethernet: " + cables.error());
  }
  keep_last_answers(neighbors, before);
  return write_neighbors(options_.output, neighbors, now);
}

}  // namespace fabricprobe
