#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

// The nodes of the cluster, this one included, in natural order and without repeats.
class Members {
 public:
  Members() = default;
  explicit Members(std::vector<std::string> names);

  const std::vector<std::string>& names() const { return names_; }
  size_t size() const { return names_.size(); }
  const std::string& operator[](size_t index) const { return names_[index]; }
  std::optional<size_t> find(std::string_view name) const;
  // Equal on nodes that have the same list, whatever their build.
  uint64_t digest() const { return digest_; }

 private:
  std::vector<std::string> names_;
  uint64_t digest_ = 0;
};

// A warning if the list has a node under both its short and its full name. The two could be different nodes
// of different domains, so it is no error.
std::optional<std::string> node_listed_twice(const Members& members);

struct HostIdentity {
  std::string host_name;               // short or full
  std::vector<std::string> addresses;  // in standard form, without loopback
};

// This host's entry, by full name, then short name, then address. Nothing if it is not listed; an error if
// several entries fit equally well.
Result<std::optional<size_t>> find_self(const Members& members, const HostIdentity& host);

}  // namespace fabricprobe
