#include "probe/hardware/switch_port.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "probe/base/random.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// A MAC address that begins with 00:02.
constexpr size_t kShortestId = 9;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Without its domain. A switch may go by its address, which stays whole.
std::string short_switch_name(const std::string& name) {
  return lower(name.find_first_not_of("0123456789.") == std::string::npos ? name
                                                                          : name.substr(0, name.find('.')));
}

// A GUID or a MAC address, without prefix, separators and leading zeros.
std::string bare_id(const std::string& text) {
  auto id = lower(text);
  std::erase(id, ':');
  return id.erase(0, id.find_first_not_of("0x"));
}

// "Ethernet1/07" has 1 and 7.
std::vector<std::string_view> numbers_in(std::string_view text) {
  std::vector<std::string_view> numbers;
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_digit)) != text.end();) {
    const auto* end = std::find_if_not(at, text.end(), is_digit);
    while (at + 1 != end && *at == '0') ++at;
    numbers.emplace_back(std::exchange(at, end), end);
  }
  return numbers;
}

}  // namespace

uint32_t switch_number(const SwitchPort& end) {
  uint64_t hash = 0;
  for (const unsigned char c : short_switch_name(end.name)) hash = mix(hash + c);
  return static_cast<uint32_t>(hash) | 1U;
}

bool is_same_switch(const SwitchPort& planned, const SwitchPort& seen) {
  const auto id = bare_id(planned.name);
  if (id.size() >= kShortestId && id.find_first_not_of("0123456789abcdef") == std::string::npos)
    return id == bare_id(seen.id);
  // A switch without a name cannot be told from the one that the plan names.
  return seen.name == seen.id || short_switch_name(planned.name) == short_switch_name(seen.name);
}

// "Eth1/7" is "Ethernet1/7". Whether it is "swp7" cannot be known.
bool may_be_same_port(const SwitchPort& planned, const SwitchPort& seen) {
  const auto a = numbers_in(planned.port);
  const auto b = numbers_in(seen.port);
  return a.size() != b.size() || a == b;
}

}  // namespace fabricprobe
