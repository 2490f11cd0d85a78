#pragma once

#include "exporter/core/sweep/check_results.hpp"

namespace fabricprobe {

// Senders by receivers. Where there are more hosts than room, a row or column is a block of neighbours.
class Grid {
 public:
  struct Cell {
    const CheckResults::Link* measured = nullptr;  // the worst
    const CheckResults::Link* unmeasured = nullptr;
  };

  Grid(size_t hosts, size_t most_rows);

  void add(const CheckResults::Link& link);

  size_t side() const { return side_; }
  size_t block() const { return block_; }
  size_t first_host(size_t row) const { return row * block_; }
  size_t last_host(size_t row) const { return std::min(first_host(row + 1), hosts_) - 1; }
  // Row after row.
  const std::vector<Cell>& cells() const { return cells_; }

 private:
  size_t hosts_;
  size_t block_;
  size_t side_;
  std::vector<Cell> cells_;
};

}  // namespace fabricprobe
