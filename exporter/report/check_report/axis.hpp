#pragma once

#include "exporter/core/sweep/check_results.hpp"

namespace fabricprobe {

// Short, printable labels for the rows and columns of a grid.
class Axis {
 public:
  explicit Axis(const CheckResults& findings);

  const std::string& name(size_t host) const { return names_[host]; }
  // A few characters that stand for a host: what its name does not share with the others, or else a number.
  const std::string& tag(size_t host) const { return tags_[host]; }
  size_t tag_width() const { return tag_width_; }
  // Shows the tag too, unless the name does.
  std::string row_label(size_t first_host, size_t last_host) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::string> tags_;
  size_t tag_width_ = 0;
  bool numbered_ = false;
};

size_t longest(const std::vector<std::string>& texts);

}  // namespace fabricprobe
