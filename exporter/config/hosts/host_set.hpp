#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

// Gathers the hosts of many hostlists, each once and in the order written, within kMaxNodes and kMaxMentions.
class HostSet {
 public:
  Result<void> add(std::string_view hostlist);
  const std::vector<std::string>& hosts() const { return hosts_; }

 private:
  std::vector<std::string> hosts_;
  std::unordered_set<std::string> seen_;
  size_t mentions_ = 0;
};

}  // namespace fabricprobe
