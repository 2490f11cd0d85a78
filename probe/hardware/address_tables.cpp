#include "probe/hardware/address_tables.hpp"

#include <algorithm>

#include "probe/base/text.hpp"
#include "probe/hardware/attributes.hpp"

namespace fabricprobe {
namespace {

// An empty slot is all zeros, or a subnet prefix with no GUID after it. Only an IP address can end in
// 64 zero bits and mean something.
bool is_empty_slot(const Address& address, bool ethernet) {
  const bool no_guid = Subnet::of(address, 64).base == address;
  return no_guid && (!ethernet || address == Address{} || is_link_local(address));
}

std::optional<GidType> parse_gid_type(std::string_view text, bool ethernet) {
  const auto type = lower(text);
  if (type.ends_with("v2")) return GidType::roce_v2;
  if (!ethernet) return GidType::infiniband;
  if (type.ends_with("v1")) return GidType::roce_v1;
  return std::nullopt;
}

// The kernel enters each address as RoCE v1 and then as v2. A NIC that has one entry for it is v2 only.
GidType guess_gid_type(const Gid& gid, std::span<const Gid> untyped, std::span<const Gid> typed) {
  const auto twin = [&](const Gid& other) { return other.address == gid.address && other.index > gid.index; };
  const bool has_twin = std::ranges::any_of(untyped, twin) || std::ranges::any_of(typed, twin);
  return has_twin ? GidType::roce_v1 : GidType::roce_v2;
}

}  // namespace

std::vector<Gid> read_gids(SysfsFiles& files, const std::filesystem::path& port_folder,
                           std::optional<LinkLayer> link_layer) {
  const bool ethernet = link_layer == LinkLayer::ethernet;
  std::vector<Gid> gids;
  std::vector<Gid> untyped;
  for (const auto& [index, text] : read_table(port_folder / "gids")) {
    const auto address = parse_address(text);
    if (!address || is_empty_slot(*address, ethernet)) continue;
    // These fail on InfiniBand, in containers, and whenever an address has just been removed.
    const auto attribute = [&, slot = std::to_string(index)](const char* name) {
      return files.text(port_folder / "gid_attrs" / name / slot, SysfsFiles::OnFailure::ignore);
    };
    const auto type = parse_gid_type(attribute("types"), ethernet);
    (type ? gids : untyped)
        .push_back({.index = index,
                    .address = *address,
                    .type = type.value_or(GidType::roce_v2),
                    .netdev = attribute("ndevs")});
  }
  // Beside an address that is readable, the unreadable ones belong to other network namespaces.
  if (untyped.empty() || ip_address_of(gids)) return gids;

  for (Gid& gid : untyped) gid.type = guess_gid_type(gid, untyped, gids);
  gids.insert(gids.end(), untyped.begin(), untyped.end());
  std::ranges::sort(gids, {}, &Gid::index);
  return gids;
}

std::vector<uint16_t> read_pkeys(const std::filesystem::path& port_folder) {
  constexpr int kPartitionBits = 0x7fff;
  std::vector<uint16_t> pkeys;
  for (const auto& [index, text] : read_table(port_folder / "pkeys")) {
    const int pkey = parse_integer(text).value_or(0);
    if (pkey > 0 && pkey <= UINT16_MAX && (pkey & kPartitionBits) != 0) pkeys.push_back(pkey);
  }
  return pkeys;
}

std::optional<Address> ip_address_of(std::span<const Gid> table) {
  const auto gid = choose_gid(table, {});
  if (!gid || gid->type != GidType::roce_v2 || is_link_local(gid->address)) return std::nullopt;
  return gid->address;
}

}  // namespace fabricprobe
