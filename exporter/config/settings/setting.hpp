#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <vector>

#include "exporter/config/settings/yaml.hpp"
#include "probe/base/names.hpp"
#include "probe/base/text.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/selector.hpp"

namespace fabricprobe {

// One value of the configuration file, to be read as some type. A value that does not fit throws ConfigError.
// It refers to `value` and `folder`, which must outlive it.
class Setting {
 public:
  // `folder` is where relative paths start.
  Setting(const YamlValue& value, const std::filesystem::path& folder) : value_(&value), folder_(&folder) {}

  const YamlValue& yaml() const { return *value_; }
  [[noreturn]] void fail(std::string_view cause) const;
  template <typename T>
  T require(Result<T> result) const {
    if (!result) fail(result.error());
    if constexpr (!std::is_void_v<T>) return std::move(*result);
  }

  // Of a map and of a list. An empty value has none.
  std::vector<Setting> entries() const;
  std::vector<Setting> items() const;
  // The items of a list, or else the value itself.
  std::vector<Setting> one_or_more() const;

  const std::string& text() const;
  bool boolean() const;
  // Decimal, or hex after 0x.
  int integer(int least, int most) const;
  // Above 0 and at most 1: "0.9" or "90%".
  double ratio() const;
  Duration duration(Duration least, Duration most) const;
  std::filesystem::path path() const;
  // Each host once. Empty only for `[]`.
  std::vector<std::string> hosts() const;
  Selector selector() const;

  template <NamedEnum E>
  E choice() const {
    return choose<E>(text());
  }

  // Each choice once, from a list, one word or a comma list. Empty only for `[]`.
  template <NamedEnum E>
  std::vector<E> choices() const {
    std::vector<E> chosen;
    for (const auto& item : one_or_more()) {
      for (const auto word : item.words()) {
        const auto value = item.choose<E>(word);
        if (!std::ranges::contains(chosen, value)) chosen.push_back(value);
      }
    }
    return chosen;
  }

  // The pieces of the text between commas and blanks; at least one.
  std::vector<std::string_view> words() const;

 private:
  template <NamedEnum E>
  E choose(std::string_view word) const {
    const auto value = from_name<E>(lower(word));
    if (!value) fail(fmt::format("'{}' is not one of: {}", printable(word, 80), fmt::join(kNames<E>, ", ")));
    return *value;
  }

  std::vector<Setting> children() const;

  const YamlValue* value_;
  const std::filesystem::path* folder_;
  std::string name_;  // for messages, such as "probe.duration"
};

}  // namespace fabricprobe
