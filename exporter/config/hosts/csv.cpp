#include "exporter/config/hosts/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "exporter/config/hosts/lines.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

bool read_csv(std::string_view text, char separator,
              const std::function<bool(size_t line, std::span<const std::string> cells)>& take) {
  struct Row {
    std::vector<std::string> cells;
    bool ended = false;
  } row;
  const auto add_cell = [](void* bytes, size_t size, void* to) {
    static_cast<Row*>(to)->cells.emplace_back(trim({static_cast<const char*>(bytes), size}));
  };
  const auto end_row = [](int, void* to) { static_cast<Row*>(to)->ended = true; };

  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  // By default a tab is a blank, and an empty cell between two would vanish.
  csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  row.ended = true;
  for (LineReader lines(text); const auto line = lines.next();) {
    row.ended = false;
    for (const auto piece : {line->text, std::string_view("\n")})
      csv_parse(&parser, piece.data(), piece.size(), add_cell, end_row, &row);
    if (!row.ended) continue;
    if (!std::ranges::all_of(row.cells, &std::string::empty) && !take(line->number, row.cells)) return true;
    row.cells.clear();
  }
  return row.ended;
}

}  // namespace fabricprobe
