#pragma once

#include <fmt/core.h>

#include <string>
#include <tl/expected.hpp>

namespace fabricprobe {

// A value, or a sentence for the operator that names the cause.
template <typename T>
using Result = tl::expected<T, std::string>;

template <typename... Args>
tl::unexpected<std::string> error(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(fmt::format(format, std::forward<Args>(args)...));
}

template <typename T, typename E>
tl::unexpected<E> pass_on(const tl::expected<T, E>& failed) {
  return tl::unexpected(failed.error());
}

}  // namespace fabricprobe
