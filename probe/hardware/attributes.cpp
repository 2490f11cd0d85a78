#include "probe/hardware/attributes.hpp"

#include <algorithm>
#include <array>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// One value of a kernel enum that sysfs prints as "number: name".
template <typename E>
struct Spelling {
  int number;
  std::string_view letters;  // of its name, in lower case
  E value;
};

constexpr auto kPortStates = std::to_array<Spelling<PortState>>({
    {1, "down", PortState::down},
    {2, "init", PortState::init},
    {3, "armed", PortState::armed},
    {4, "active", PortState::active},
    {5, "activedefer", PortState::active},  // a moment of error recovery on an active link
});

constexpr auto kPhysicalStates = std::to_array<Spelling<PhysicalState>>({
    {1, "sleep", PhysicalState::sleep},
    {2, "polling", PhysicalState::polling},
    {3, "disabled", PhysicalState::disabled},
    {4, "portconfigurationtraining", PhysicalState::training},
    {5, "linkup", PhysicalState::link_up},
    {6, "linkerrorrecovery", PhysicalState::error_recovery},
    {7, "phytest", PhysicalState::phy_test},
});

constexpr auto kNodeTypes = std::to_array<Spelling<Transport>>({
    {1, "ca", Transport::rc},
    {4, "rnic", Transport::iwarp},
    {7, "unspecified", Transport::efa},  // the kernel gained this type for EFA
});

std::string letters_of(std::string_view text) {
  auto letters = lower(text);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

template <typename E, size_t N>
std::optional<E> look_up(const std::array<Spelling<E>, N>& spellings, std::string_view text) {
  const auto letters = letters_of(text);
  const auto number = parse_number<int>(trim(text.substr(0, text.find(':'))));
  auto found = std::ranges::find(spellings, letters, &Spelling<E>::letters);
  if (found == spellings.end())
    found = std::ranges::find(spellings, number.value_or(0), &Spelling<E>::number);
  if (found == spellings.end()) return std::nullopt;
  return found->value;
}

// Removes the number that `text` starts with. Unknown unless it is above 0.
std::optional<double> take_positive(std::string_view& text) {
  const auto end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto value = parse_number<double>(text.substr(0, end));
  text = trim(text.substr(end));
  return value > 0 ? value : std::nullopt;
}

}  // namespace

std::optional<PortState> parse_port_state(std::string_view text) { return look_up(kPortStates, text); }

std::optional<PhysicalState> parse_physical_state(std::string_view text) {
  return look_up(kPhysicalStates, text);
}

std::optional<LinkLayer> parse_link_layer(std::string_view text) {
  return from_name<LinkLayer>(letters_of(text));
}

Transport parse_transport(std::string_view node_type, std::string_view driver) {
  if (driver == "efa") return Transport::efa;
  if (node_type.empty()) return Transport::rc;
  const auto transport = look_up(kNodeTypes, node_type).value_or(Transport::other);
  return transport == Transport::efa && !driver.empty() ? Transport::other : transport;
}

std::optional<Rate> parse_port_rate(std::string_view text) {
  const auto value = take_positive(text);
  if (!value) return std::nullopt;
  // Always bits, even in the one place where the kernel has spelt it "GB/sec".
  const auto rate = lower(text).starts_with('m') ? Rate::megabits(*value) : Rate::gigabits(*value);
  constexpr Rate kBeyondAnyPort = Rate::gigabits(100'000);
  return rate < kBeyondAnyPort ? std::optional(rate) : std::nullopt;
}

std::optional<int> parse_lanes(std::string_view text) {
  const auto bracket = text.find('(');
  if (bracket == std::string_view::npos) return std::nullopt;
  text.remove_prefix(bracket + 1);
  const auto lanes = parse_number<int>(text.substr(0, text.find_first_of("Xx")));
  return lanes > 0 ? lanes : std::nullopt;
}

std::optional<PcieLink> parse_pcie_link(std::string_view speed, std::string_view width) {
  // No hardware is wider. Hypervisors say 32, and a device that does not answer reads as 63 or 255.
  constexpr int kWidest = 16;
  const auto gigatransfers = take_positive(speed);
  const auto lanes = parse_number<int>(width);
  if (!gigatransfers || !lanes || *lanes < 1 || *lanes > kWidest) return std::nullopt;
  return PcieLink{.gigatransfers = *gigatransfers, .lanes = *lanes};
}

std::optional<int> parse_integer(std::string_view text) {
  return text.starts_with("0x") ? parse_number<int>(text.substr(2), 16) : parse_number<int>(text);
}

}  // namespace fabricprobe
