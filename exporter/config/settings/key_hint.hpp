#pragma once

#include <span>
#include <string>
#include <string_view>

namespace fabricprobe {

// Advice for a key that `section` does not have: the nearest known key, or the section in which it belongs.
// `known` holds full names such as "probe.duration". The top level is the section "".
std::string hint_for_key(std::string_view key, std::string_view section, std::span<const std::string> known);

}  // namespace fabricprobe
