#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "probe/base/result.hpp"

namespace fabricprobe {

constexpr size_t kMaxNameLength = 253;

// An IPv4 or IPv6 address, bare or in brackets, as inet_ntop prints it. A mapped IPv4 address becomes IPv4.
std::optional<std::string> standard_address(std::string_view text);

// An address in its standard form, or a checked host name in lower case and without a trailing dot.
// What passes is safe as a label, as a file name and as an argument of ssh.
Result<std::string> standard_host(std::string_view text);

// The first label of a name. An address has no short name, and is returned whole.
std::string_view short_name(std::string_view host);

// Whether two hosts in standard form are equal, or one is the short name of the other.
bool same_host(std::string_view a, std::string_view b);

}  // namespace fabricprobe
