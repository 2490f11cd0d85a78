#include "exporter/report/check_report/axis.hpp"

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kLongestTag = 5;
constexpr size_t kLongestName = 24;

// Host names tend to differ at one end or the other, so the middle goes.
std::string shortened(const std::string& name) {
  constexpr size_t kKept = kLongestName / 2;
  if (name.size() <= kLongestName) return name;
  return name.substr(0, kKept) + "~" + name.substr(name.size() - kKept + 1);
}

// Drops what all names begin and end with, but no digit of a number that differs.
std::vector<std::string> distinct_parts(std::vector<std::string> names) {
  for (int end = 0; end < 2; ++end) {
    std::string shared = names.front();
    for (const auto& name : names) shared.erase(std::ranges::mismatch(shared, name).in1, shared.end());
    shared.erase(shared.find_last_not_of("0123456789") + 1);
    for (auto& name : names) std::ranges::reverse(name.erase(0, shared.size()));
  }
  return names;
}

}  // namespace

size_t longest(const std::vector<std::string>& texts) {
  size_t most = 0;
  for (const auto& text : texts) most = std::max(most, text.size());
  return most;
}

Axis::Axis(const CheckResults& findings) {
  for (const auto& host : findings.hosts) names_.push_back(shortened(printable(host.name)));
  tags_ = distinct_parts(names_);
  numbered_ = longest(tags_) > kLongestTag || std::ranges::any_of(tags_, &std::string::empty);
  if (numbered_) {
    for (size_t host = 0; host < tags_.size(); ++host) tags_[host] = std::to_string(host + 1);
  }
  tag_width_ = longest(tags_);
}

std::string Axis::row_label(size_t first_host, size_t last_host) const {
  auto label = names_[first_host];
  if (numbered_) label = fmt::format("{:>{}} {}", tags_[first_host], tag_width_, label);
  if (first_host == last_host) return label;
  return label + (numbered_ ? fmt::format(" +{}", last_host - first_host) : ".." + tags_[last_host]);
}

}  // namespace fabricprobe
