#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>

namespace fabricprobe {

// A value, or a sentence for the operator that names the cause.
template <typename T>
using Result = std::expected<T, std::string>;

template <typename... Args>
std::unexpected<std::string> error(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(fmt::format(format, std::forward<Args>(args)...));
}

template <typename T, typename E>
std::unexpected<E> pass_on(const std::expected<T, E>& failed) {
  return std::unexpected(failed.error());
}

}  // namespace fabricprobe
