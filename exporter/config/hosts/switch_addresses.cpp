#include "exporter/config/hosts/switch_addresses.hpp"

#include <algorithm>

namespace fabricprobe {

void SwitchAddresses::add(const Address& address, const Place& place) {
  entries_.push_back({address, static_cast<uint32_t>(names_.size())});
  names_ +=
      fmt::format("{}\n{}\n{}\n{}\n", place.here.name, place.here.port, place.there.name, place.there.port);
}

void SwitchAddresses::sort() {
  std::ranges::sort(entries_, {}, &Entry::address);
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
}

std::vector<std::string> SwitchAddresses::all() const {
  std::vector<std::string> addresses;
  addresses.reserve(entries_.size());
  for (const auto& entry : entries_) addresses.push_back(to_string(entry.address));
  return addresses;
}

std::optional<SwitchAddresses::Place> SwitchAddresses::find(const std::string& address) const {
  const auto wanted = parse_address(address);
  const auto entry = std::ranges::lower_bound(entries_, wanted.value_or(Address()), {}, &Entry::address);
  if (entry == entries_.end() || entry->address != wanted) return std::nullopt;
  Place place;
  size_t at = entry->names;
  for (auto* name : {&place.here.name, &place.here.port, &place.there.name, &place.there.port}) {
    *name = names_.substr(at, names_.find('\n', at) - at);
    at += name->size() + 1;
  }
  return place;
}

}  // namespace fabricprobe
