#include "exporter/config/hosts/members.hpp"

#include <algorithm>

#include "exporter/config/hosts/host_name.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// 64-bit FNV-1a over the names, each followed by a line feed. Peers compare it, so it must never change.
uint64_t digest_of_names(const std::vector<std::string>& names) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&hash](char c) { hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3; };
  for (const auto& name : names) {
    std::ranges::for_each(name, mix);
    mix('\n');
  }
  return hash;
}

template <typename Predicate>
Result<std::optional<size_t>> only_member_that(const Members& members, Predicate fits) {
  std::optional<size_t> found;
  for (size_t i = 0; i < members.size(); ++i) {
    if (!fits(members[i])) continue;
    if (found) {
      return error("both '{}' and '{}' in the list of peers could be this node; remove one, or set node_name",
                   printable(members[*found]), printable(members[i]));
    }
    found = i;
  }
  return found;
}

}  // namespace

Members::Members(std::vector<std::string> names) : names_(std::move(names)) {
  std::ranges::sort(names_, natural_less);
  names_.erase(std::ranges::unique(names_).begin(), names_.end());
  // No names hash to 0, like a default-constructed list.
  if (!names_.empty()) digest_ = digest_of_names(names_);
}

std::optional<size_t> Members::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(names_, name, natural_less);
  if (found == names_.end() || *found != name) return std::nullopt;
  return found - names_.begin();
}

std::optional<std::string> node_listed_twice(const Members& members) {
  for (const auto& name : members.names()) {
    if (const auto first_label = short_name(name); first_label != name && members.find(first_label)) {
      return fmt::format(
          "'{}' and '{}' are both in the list and count as two nodes, so one node may be paired with itself: "
          "remove one, or give both in full if they differ",
          first_label, name);
    }
  }
  return std::nullopt;
}

Result<std::optional<size_t>> find_self(const Members& members, const HostIdentity& host) {
  // The kernel takes any text as a host name. One that is not valid cannot be in the list.
  if (const auto name = standard_host(host.host_name)) {
    if (const auto exact = members.find(*name)) return exact;
    auto by_name = only_member_that(members, [&](const auto& member) { return same_host(member, *name); });
    if (!by_name || *by_name) return by_name;
  }
  return only_member_that(members,
                          [&](const auto& member) { return std::ranges::contains(host.addresses, member); });
}

}  // namespace fabricprobe
