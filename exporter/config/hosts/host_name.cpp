#include "exporter/config/hosts/host_name.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "probe/base/text.hpp"
#include "probe/hardware/gid.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMaxLabelLength = 63;

// DNS has no underscores in host names, but /etc/hosts and Slurm do.
bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
}

// Why a name in lower case is not a host name.
std::optional<std::string> name_problem(const std::string& name) {
  if (name.size() > kMaxNameLength) return fmt::format("it is longer than {} characters", kMaxNameLength);
  if (const auto bad = std::ranges::find_if_not(name, is_name_character); bad != name.end()) {
    if (printable({&*bad, 1}).front() != *bad) return "it has an invisible or non-ASCII character";
    return fmt::format("it has the character '{}'", *bad);
  }
  std::string_view label;
  for (size_t start = 0; start <= name.size(); start += label.size() + 1) {
    label = std::string_view(name).substr(start, name.find('.', start) - start);
    if (label.empty()) return "it has an empty part";
    if (label.front() == '-') return "it has a part that starts with '-'";
    if (label.size() > kMaxLabelLength) {
      return fmt::format("it has a part longer than {} characters", kMaxLabelLength);
    }
  }
  // The resolver would take 4, 010.0.0.1 or 0x7f for some address other than the one meant.
  in_addr ignored{};
  if (label.find_first_not_of("0123456789") == std::string_view::npos ||
      ::inet_aton(name.c_str(), &ignored) != 0) {
    return "it is numeric, but an IPv4 address is four numbers up to 255 without leading zeros";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> standard_address(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const auto address = parse_address(text);
  return address ? std::optional(to_string(*address)) : std::nullopt;
}

Result<std::string> standard_host(std::string_view text) {
  if (auto address = standard_address(text)) return std::move(*address);
  auto name = lower(text);
  if (name.ends_with('.')) name.pop_back();
  if (const auto problem = name_problem(name)) {
    return error("'{}' is not a host name or address: {}", printable(text, 80), *problem);
  }
  return name;
}

std::string_view short_name(std::string_view host) {
  return standard_address(host) ? host : host.substr(0, host.find('.'));
}

bool same_host(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return b.starts_with(a) && (a == b || a == short_name(b));
}

}  // namespace fabricprobe
