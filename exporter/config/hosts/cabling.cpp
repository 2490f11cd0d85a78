#include "exporter/config/hosts/cabling.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "exporter/config/hosts/csv.hpp"
#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/hosts/lines.hpp"
#include "probe/base/names.hpp"
#include "probe/base/text.hpp"
#include "probe/base/units.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMaxCablingBytes = 32 * kMiB;
constexpr size_t kMaxCables = 200'000;
constexpr size_t kMostTitleLines = 20;
constexpr size_t kLongestCell = 100;

// Those from `port` on are optional.
enum class Column : uint8_t { node, device, switch_, switch_port, port, switch_address, device_address };
constexpr auto names_of(Column) {
  return names("node", "device", "switch", "switch_port", "port", "switch_address", "device_address");
}
constexpr EnumMap<Column, std::string_view> kHeadings{
    {"node nodename host hostname server", "device nic hca interface netdev", "switch switchname leaf",
     "switchport leafport", "port deviceport nicport", "switchaddress", "deviceaddress"}};

struct Header {
  size_t line = 0;
  char separator = ',';
  EnumMap<Column, std::vector<size_t>> places;

  std::vector<std::string_view> lacks() const {
    std::vector<std::string_view> missing;
    for (const auto column : values_of<Column>()) {
      if (column < Column::port && places[column].empty()) missing.push_back(name_of(column));
    }
    return missing;
  }
};

Header header_from(size_t line, char separator, std::span<const std::string> cells) {
  Header header{line, separator};
  for (size_t i = 0; i < cells.size(); ++i) {
    auto heading = lower(cells[i]);
    std::erase_if(heading, [](char c) { return c < 'a' || c > 'z'; });
    for (const auto column : values_of<Column>()) {
      if (std::ranges::count(split(kHeadings[column], " "), heading) > 0) header.places[column].push_back(i);
    }
  }
  return header;
}

// The row near the top that has the most headings, with whichever separator.
Header find_header(std::string_view text) {
  Header best{.line = 1};
  for (const char separator : {',', ';', '\t'}) {
    read_csv(text.substr(0, 64 * kKiB), separator, [&](size_t line, std::span<const std::string> cells) {
      if (auto header = header_from(line, separator, cells); header.lacks().size() < best.lacks().size())
        best = std::move(header);
      return line <= kMostTitleLines;
    });
  }
  return best;
}

Result<void> check_header(const Header& header) {
  if (const auto missing = header.lacks(); !missing.empty()) {
    return error("no column is headed '{}'; the headings are node, device, switch and switch_port",
                 fmt::join(missing, "' or '"));
  }
  for (const auto column : values_of<Column>()) {
    if (const auto& places = header.places[column]; places.size() > 1)
      return error("columns {} and {} could both be '{}'; rename one", places[0] + 1, places[1] + 1,
                   name_of(column));
  }
  return {};
}

// A spreadsheet takes the port 1/2 for a date, and saves "2-Jan".
bool has_become_a_date(const std::string& port) {
  const auto months = split("jan feb mar apr may jun jul aug sep oct nov dec", " ");
  return std::ranges::any_of(split(port, "-/. "), [&](std::string_view part) {
    return std::ranges::count(months, lower(part)) > 0 ||
           (part.size() == 4 && parse_number<int>(part) > 1900);
  });
}

class CableReader {
 public:
  explicit CableReader(const Header& header) : header_(header) {}

  Result<void> add(size_t line, std::span<const std::string> cells) {
    EnumMap<Column, std::string> row;
    for (const auto column : values_of<Column>()) {
      const auto& places = header_.places[column];
      if (!places.empty() && places[0] < cells.size()) row[column] = cells[places[0]];
    }
    // A socket without a cable, or a caption between two racks.
    if (row[Column::switch_].empty() && row[Column::switch_port].empty()) return {};
    const bool names_a_switch = !row[Column::switch_address].empty() && row[Column::node].empty() &&
                                row[Column::device].empty() && row[Column::switch_port].empty();
    for (const auto column : values_of<Column>()) {
      if (row[column] != printable(row[column], kLongestCell))
        return error("'{}' must be one line of up to {} ASCII characters", name_of(column), kLongestCell);
      if (column < Column::port && row[column].empty() && !names_a_switch)
        return error("'{}' is empty; if cells are merged, fill in every row", name_of(column));
    }
    if (has_become_a_date(row[Column::switch_port]))
      return error("the switch port '{}' has become a date; format that column as text",
                   row[Column::switch_port]);
    const SwitchPort near{row[Column::node], row[Column::device]};
    const SwitchPort far{row[Column::switch_], row[Column::switch_port]};
    if (names_a_switch) return add_address(line, row[Column::switch_address], {far});
    // Only a cable between two switches has an address at each end.
    if (!row[Column::device_address].empty()) {
      if (row[Column::switch_address].empty()) return error("'device_address' needs a 'switch_address' too");
      return add_address(line, row[Column::switch_address], {far, near}).and_then([&] {
        return add_address(line, row[Column::device_address], {near, far});
      });
    }
    auto node = standard_host(row[Column::node]);
    if (!node) return pass_on(node);
    auto device = lower(row[Column::device]);
    if (const auto& port = row[Column::port]; !port.empty()) {
      const auto number = parse_number<uint8_t>(port);
      if (!number) return error("'port' is the number of the NIC's port, not '{}'", port);
      device += fmt::format(":{}", *number);
    }
    return add(line, {std::move(*node), std::move(device), far});
  }

  bool empty() const { return file.cables.empty() && addresses_.empty(); }

  CablingFile file;

 private:
  struct Seen {
    size_t line = 0;
    size_t cable = 0;
  };

  Result<void> add_address(size_t line, const std::string& text, const SwitchAddresses::Place& place) {
    if (addresses_.size() == kMaxCables) return error("more than the limit of {} addresses", kMaxCables);
    // It may be written with its prefix length.
    const auto address = parse_address(text.substr(0, text.find('/')));
    if (!address) return error("'{}' is not an IP address", text);
    const auto owner = lower(to_string(place.here));
    const auto [first, is_new] = addresses_.try_emplace(*address, line, owner);
    if (is_new) file.addresses.add(*address, place);
    if (first->second.second == owner) return {};
    return error(
        "{} is another port's address on line {}; give an address that a switch's ports share in a row with "
        "only the switch",
        text, first->second.first);
  }

  Result<void> add(size_t line, PlannedCable cable) {
    auto& cables = file.cables;
    if (cables.size() == kMaxCables) return error("more than the limit of {} cables", kMaxCables);
    const Seen here{line, cables.size()};
    const auto [host_end, is_new] = host_ends_.try_emplace(cable.node + " " + cable.device, here);
    if (!is_new && cables[host_end->second.cable] == cable) return {};
    if (!is_new) return error("{} has another cable on line {}", host_end->first, host_end->second.line);
    // Two functions of one NIC can share a cable.
    const auto first = switch_ends_.try_emplace(lower(to_string(cable.end)), here).first->second;
    if (first.line != line && cables[first.cable].node != cable.node)
      return error("{} leads to {} on line {}", to_string(cable.end), cables[first.cable].node, first.line);
    cables.push_back(std::move(cable));
    return {};
  }

  const Header& header_;
  std::unordered_map<std::string, Seen> host_ends_;
  std::unordered_map<std::string, Seen> switch_ends_;
  std::map<Address, std::pair<size_t, std::string>> addresses_;  // each with its line and its owner
};

}  // namespace

Result<CablingFile> parse_cabling(std::string_view text, std::string_view source) {
  const auto header = find_header(text);
  auto done = check_header(header);
  size_t at = header.line;
  CableReader reader(header);
  const auto take = [&](size_t line, std::span<const std::string> cells) {
    if (line > header.line) done = reader.add(at = line, cells);
    return done.has_value();
  };
  if (done && !read_csv(text, header.separator, take))
    done = error("a quote below this line is never closed");
  if (done && reader.empty()) done = error("no cable is listed");
  if (!done) return error("{}:{}: {}", source, at, done.error());
  reader.file.addresses.sort();
  return std::move(reader.file);
}

Result<CablingFile> read_cabling(const std::filesystem::path& path) {
  return read_text_file(path, kMaxCablingBytes).and_then([&](const std::string& text) {
    return parse_cabling(text, path.string());
  });
}

CablingPlan CablingPlan::of(const CablingFile& file, const Members& members, std::string_view node) {
  const auto& cables = file.cables;
  CablingPlan plan{.addresses = std::make_shared<SwitchAddresses>(file.addresses)};
  for (const auto& cable : cables) {
    if (!same_host(cable.node, node)) continue;
    plan.own.push_back(cable);
    plan.leaves[cable.device].resize(members.size());
  }
  std::unordered_multimap<std::string_view, size_t> by_short_name;
  for (size_t i = 0; i < members.size(); ++i) by_short_name.emplace(short_name(members[i]), i);
  for (const auto& cable : cables) {
    const auto leaves = plan.leaves.find(cable.device);
    if (leaves == plan.leaves.end()) continue;
    for (auto [member, last] = by_short_name.equal_range(short_name(cable.node)); member != last; ++member) {
      if (same_host(members[member->second], cable.node))
        leaves->second[member->second] = switch_number(cable.end);
    }
  }
  return plan;
}

}  // namespace fabricprobe
