#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace fabricprobe {

// An enum that users or peers see has one list of names, in the order of its values:
//   constexpr auto names_of(Colour) { return names("red", "green"); }
template <typename... Text>
constexpr auto names(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

template <typename E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names_of(value); };

template <NamedEnum E>
inline constexpr auto kNames = names_of(E{});

template <NamedEnum E>
constexpr size_t index_of(E value) {
  return static_cast<size_t>(value);
}

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
  return kNames<E>.at(index_of(value));
}

template <NamedEnum E>
constexpr std::optional<E> from_name(std::string_view name) {
  const auto* found = std::ranges::find(kNames<E>, name);
  if (found == kNames<E>.end()) return std::nullopt;
  return static_cast<E>(found - kNames<E>.begin());
}

template <NamedEnum E>
constexpr auto values_of() {
  std::array<E, kNames<E>.size()> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<E>(i);
  return values;
}

// One T for each value of E.
template <NamedEnum E, typename T>
struct EnumMap {
  std::array<T, kNames<E>.size()> items{};

  T& operator[](E key) { return items[index_of(key)]; }
  constexpr const T& operator[](E key) const { return items[index_of(key)]; }
  bool operator==(const EnumMap&) const = default;
};

}  // namespace fabricprobe
