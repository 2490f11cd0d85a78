#include "exporter/cli/commands/commands.hpp"
#include "exporter/host/gpu_helper/gpu_process.hpp"
#include "exporter/report/node_status/documents.hpp"
#include "exporter/report/node_status/table.hpp"

namespace fabricprobe {

Result<int> test_gpus(Format format) {
  const auto gpus = list_gpus_safely();
  if (!gpus || gpus->empty()) return error("{}", gpus ? "the NVIDIA driver has no GPU" : gpus.error().detail);

  auto documents = Json::array();
  std::vector<std::vector<std::string>> rows{{"GPU", "BUS", "SLOT", "COPY", "EXPECTED", "DMA-BUF", "RESULT"}};
  bool failed = false;
  bool skipped = false;
  for (const auto& [name, loss] : *gpus) {
    const Attempt<GpuReport> examined = loss ? std::unexpected(*loss) : examine_gpu(name);
    const auto report = examined.value_or(GpuReport());
    auto trouble = examined ? std::nullopt : std::optional(examined.error());
    if (report.slot_is_slow()) trouble = {Reason::gpu_slot, "reseat the GPU, and check its riser"};
    // To a link's probe a lost GPU is a reason to skip, but here the GPU is what is being tested.
    const bool untested = trouble && is_skip(trouble->reason) && !loss;
    if (trouble) (untested ? skipped : failed) = true;
    const auto expected = report.slot ? std::optional(pcie_rate(*report.slot)) : std::nullopt;

    auto& json = documents.emplace_back();
    json["gpu"] = name;
    json["copy_bytes_per_second"] = report.copy_rate;
    json["expected_bytes_per_second"] = expected;
    json["exports_dma_buf"] = examined ? Json(report.exports_dma_buf) : Json();
    json["pass"] = untested ? Json() : Json(!trouble);
    json["reason"] = trouble ? Json(trouble->reason) : Json();
    json["detail"] = trouble ? Json(trouble->detail) : Json();
    rows.push_back({fmt::format("GPU{}", rows.size() - 1), name, cell(report.slot), cell(report.copy_rate),
                    cell(expected), report.exports_dma_buf ? "yes" : "",
                    trouble ? fmt::format("{}: {}", name_of(trouble->reason), trouble->detail) : "pass"});
  }
  fmt::print("{}", format == Format::json ? dump({{"gpus", documents}}) + "\n" : format_table(rows));
  if (failed) return 1;
  return skipped ? 2 : 0;
}

Result<int> show_pairing(const std::filesystem::path& hwloc_xml, Format format) {
  return pair_with_gpus(std::nullopt, hwloc_xml).transform([&](const GpuPairing& pairing) {
    auto documents = Json::array();
    std::vector<std::vector<std::string>> rows{{"DEVICE", "GPU", "DISTANCE"}};
    for (const auto& [device, choice] : pairing) {
      documents.push_back({{"device", device}, {"gpu", choice.gpu}, {"gpu_distance", choice.distance}});
      rows.push_back({printable(device), choice.gpu, std::string(name_of(choice.distance))});
    }
    fmt::print("{}", format == Format::json ? dump({{"ports", documents}}) + "\n" : format_table(rows));
    return 0;
  });
}

}  // namespace fabricprobe
