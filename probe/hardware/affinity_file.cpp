#include "probe/base/text.hpp"
#include "probe/hardware/gpu_affinity.hpp"

namespace fabricprobe {

Result<std::string> parse_gpu(std::string_view text) {
  const auto name = lower(trim(text));
  if (const auto index =
          parse_number<uint8_t>(std::string_view(name).substr(name.starts_with("gpu") ? 3 : 0))) {
    return fmt::format("GPU{}", *index);
  }
  // nvidia-smi writes a domain of eight digits, and lspci none.
  std::vector<unsigned> numbers;
  const auto fields = split(name, ":.");
  for (const auto field : fields) {
    if (const auto number = parse_number<unsigned>(field, 16)) numbers.push_back(*number);
  }
  if (numbers.size() != fields.size() || numbers.size() < 3 || numbers.size() > 4) {
    return error("'{}' is not a GPU; write it like GPU3 or 0000:1b:00.0", printable(text));
  }
  if (numbers.size() == 3) numbers.insert(numbers.begin(), 0);
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", numbers[0], numbers[1], numbers[2], numbers[3]);
}

Result<GpuPairing> parse_affinity(std::string_view text, std::string_view source) {
  std::map<size_t, std::vector<std::string>> lines;
  for (const auto& word : words_of(text)) {
    for (const auto name : split(word.text, ",")) lines[word.line].push_back(lower(printable(name)));
  }
  if (lines.size() != 2) {
    return error("{}: needs two lines, like 'mlx5_0 mlx5_1' and 'GPU6 GPU3', and has {}", source,
                 lines.size());
  }
  const bool gpus_first = parse_gpu(lines.begin()->second.front()).has_value();
  const auto& [gpu_line, gpus] = gpus_first ? *lines.begin() : *lines.rbegin();
  const auto& [device_line, devices] = gpus_first ? *lines.rbegin() : *lines.begin();
  if (gpus.size() != devices.size())
    return error("{}:{}: {} GPUs for {} devices", source, gpu_line, gpus.size(), devices.size());

  GpuPairing pairing;
  for (size_t i = 0; i < gpus.size(); ++i) {
    const auto gpu = parse_gpu(gpus[i]);
    if (!gpu) return error("{}:{}: {}", source, gpu_line, gpu.error());
    if (parse_gpu(devices[i]))
      return error("{}:{}: '{}' is a GPU, not an RDMA device", source, device_line, devices[i]);
    if (!pairing.try_emplace(devices[i], GpuChoice{*gpu}).second)
      return error("{}:{}: {} is listed twice", source, device_line, devices[i]);
  }
  return pairing;
}

}  // namespace fabricprobe
