#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

// A list of devices or interfaces in the syntax of NCCL_IB_HCA and NCCL_SOCKET_IFNAME:
// [^][=]name[:port[:rail]],... A name is a prefix unless the list starts with `=`; `^` inverts the list.
class Selector {
 public:
  // Selects everything.
  Selector() = default;
  static Result<Selector> parse(std::string_view text);

  // Whether any port of `name` could be selected.
  bool matches(std::string_view name) const;
  bool matches(std::string_view name, int port) const;
  // Whether the operator asked for it by its full name, as opposed to by a prefix or by not leaving it out.
  bool names(std::string_view name, int port) const;
  std::optional<int> rail(std::string_view name, int port) const;

  bool operator==(const Selector&) const = default;

 private:
  struct Entry {
    std::string name;
    std::optional<int> port;
    std::optional<int> rail;

    bool operator==(const Entry&) const = default;
  };

  static Result<Entry> parse_entry(std::string_view text);
  bool covers(const Entry& entry, std::string_view name) const;
  const Entry* first_match(std::string_view name, int port) const;

  std::vector<Entry> entries_;
  bool inverted_ = false;
  bool exact_ = false;
};

}  // namespace fabricprobe
