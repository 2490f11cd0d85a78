#include "exporter/report/check_report/grid.hpp"

#include <bit>

#include "exporter/report/check_report/links.hpp"

namespace fabricprobe {
namespace {

size_t divide_up(size_t count, size_t by) { return (count + by - 1) / by; }

}  // namespace

// Blocks are powers of two, which tend to line up with racks and leaf switches.
Grid::Grid(size_t hosts, size_t most_rows)
    : hosts_(hosts),
      block_(std::bit_ceil(divide_up(hosts, most_rows))),
      side_(divide_up(hosts, block_)),
      cells_(side_ * side_) {}

void Grid::add(const CheckResults::Link& link) {
  auto& cell = cells_.at(sender_of(link).host / block_ * side_ + receiver_of(link).host / block_);
  auto& kept = link.unmeasured() ? cell.unmeasured : cell.measured;
  if (!kept || is_worse(link, *kept)) kept = &link;
}

}  // namespace fabricprobe
