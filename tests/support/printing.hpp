#pragma once

#include <optional>
#include <ostream>
#include <string_view>

#include "probe/base/reason.hpp"

namespace fabricprobe {

// Lets GoogleTest show an enum by its name.
template <NamedEnum E>
std::ostream& operator<<(std::ostream& out, E value) {
  return out << name_of(value);
}

// The reason of a problem, or "none".
inline std::string_view reason_of(const std::optional<Problem>& problem) {
  return problem ? name_of(problem->reason) : "none";
}

template <typename T>
std::string_view reason_of(const Attempt<T>& attempt) {
  return attempt ? "none" : name_of(attempt.error().reason);
}

}  // namespace fabricprobe
