#include "exporter/report/check_report/matrix.hpp"

#include "exporter/report/check_report/axis.hpp"
#include "exporter/report/check_report/grid.hpp"
#include "exporter/report/check_report/links.hpp"
#include "exporter/report/check_report/paint.hpp"

namespace fabricprobe {
namespace {

// On a terminal too narrow for even this, lines wrap.
constexpr size_t kFewestColumns = 8;

Paint paint_of(const Grid::Cell& cell) {
  if (cell.measured && cell.measured->failed()) return Paint::bad;
  return cell.unmeasured ? Paint::doubtful : Paint::good;
}

std::string microseconds_text(double seconds) {
  const double value = seconds * 1e6;
  return fmt::format("{:.{}f}", value, value < 100 ? 1 : 0);
}

class Matrix {
 public:
  Matrix(const CheckResults& findings, const Presentation& how)
      : how_(how), latency_(latency_only(findings)), axis_(findings), grid_(fitting_grid(findings)) {
    for (const auto& link : findings.links) {
      grid_.add(link);
      loopback_ = loopback_ || link.host == link.peer;
      if (link.latency > 0) shortest_ = std::min<double>(shortest_, link.latency);
    }
    labels_ = labels_of(grid_);
  }

  void write(std::ostream& out) const {
    out << painted(latency_ ? "Longest round trip" : "Worst measured/expected bandwidth", Paint::heading,
                   how_)
        << " (rows send, columns receive" << (loopback_ ? "; the diagonal includes loopback" : "") << ")\n";
    if (grid_.block() > 1 || !write_numbers(out)) write_marks(out);
  }

 private:
  std::vector<std::string> labels_of(const Grid& grid) const {
    std::vector<std::string> labels(grid.side());
    for (size_t row = 0; row < grid.side(); ++row) {
      labels[row] = axis_.row_label(grid.first_host(row), grid.last_host(row));
    }
    return labels;
  }

  size_t room_beside(const std::vector<std::string>& labels) const {
    const size_t taken = longest(labels) + 1;
    return std::max(how_.columns, taken + kFewestColumns) - taken;
  }

  Grid fitting_grid(const CheckResults& findings) const {
    Grid grid(findings.hosts.size(), std::max(how_.columns, kFewestColumns));
    while (grid.side() > room_beside(labels_of(grid))) grid = Grid(findings.hosts.size(), grid.side() - 1);
    return grid;
  }

  // Ends in a mark or a blank, so that the digits line up.
  std::string number_of(const Grid::Cell& cell) const {
    if (!cell.measured) return cell.unmeasured ? "? " : "- ";
    const auto& link = *cell.measured;
    const auto* mark = link.failed() ? "!" : cell.unmeasured ? "?" : " ";
    if (latency_ && link.latency > 0) return microseconds_text(link.latency) + mark;
    if (const auto ratio = ratio_of(link)) return fmt::format("{:.0f}{}", *ratio * 100, mark);
    return link.failed() ? "X " : fmt::format("ok{}", mark);
  }

  char mark_of(const Grid::Cell& cell) const {
    const auto digit = [](double value) {
      return static_cast<char>('0' + static_cast<int>(std::min(value, 9.0)));
    };
    if (!cell.measured) return cell.unmeasured ? '?' : ' ';
    const auto& link = *cell.measured;
    if (link.failed()) return ratio_of(link) ? digit(*ratio_of(link) * 10) : 'X';
    if (cell.unmeasured) return ':';
    return latency_ && link.latency >= 2 * shortest_ ? digit(link.latency / shortest_) : '.';
  }

  // Writes nothing if they do not fit.
  bool write_numbers(std::ostream& out) const {
    std::vector<std::string> numbers;
    std::vector<std::string> heads;
    for (const auto& cell : grid_.cells()) numbers.push_back(number_of(cell));
    const auto width = [&] { return std::max(longest(numbers), longest(heads)) + 1; };
    const auto fits = [&] { return width() * grid_.side() <= room_beside(labels_); };
    for (size_t host = 0; host < grid_.side(); ++host) heads.push_back(axis_.name(host) + " ");
    if (!fits()) {
      for (size_t host = 0; host < grid_.side(); ++host) heads[host] = axis_.tag(host) + " ";
    }
    if (!fits()) return false;

    write_heads(heads, width(), out);
    write_rows(numbers, width(), out);
    write_key(latency_ ? "microseconds" : "percent",
              {{"!", Paint::bad, "failed"},
               {"X", Paint::bad, "failed with no reading"},
               {"?", Paint::doubtful, "some or all unmeasured"}},
              out);
    return true;
  }

  void write_marks(std::ostream& out) const {
    // Characters are twice as high as wide.
    const size_t width = 2 * grid_.side() <= room_beside(labels_) ? 2 : 1;
    for (size_t line = 0; line < axis_.tag_width(); ++line) {
      std::vector<std::string> heads(grid_.side());
      for (size_t column = 0; column < grid_.side(); ++column) {
        heads[column] = fmt::format("{:>{}}", axis_.tag(grid_.first_host(column)), axis_.tag_width())[line];
      }
      write_heads(heads, width, out);
    }
    std::vector<std::string> marks;
    for (const auto& cell : grid_.cells()) marks.emplace_back(1, mark_of(cell));
    write_rows(marks, width, out);
    write_marks_legend(out);
  }

  void write_marks_legend(std::ostream& out) const {
    if (latency_) {
      const auto slower =
          fmt::format("passed, at that many times the shortest ({}us)", microseconds_text(shortest_));
      write_key("", {{".", Paint::good, "passed"}, {"2-9", Paint::good, slower}, {"X", Paint::bad, "failed"}},
                out);
    } else {
      write_key("",
                {{".", Paint::good, "passed"},
                 {"0-9", Paint::bad, "failed (4 is 40-49%)"},
                 {"X", Paint::bad, "failed with no reading"}},
                out);
    }
    write_key("", {{":", Paint::doubtful, "passed, some unmeasured"}, {"?", Paint::doubtful, "unmeasured"}},
              out);
    out << "  Column heads read downwards.";
    if (grid_.block() > 1) out << fmt::format(" A cell is the worst of {0} x {0} hosts.", grid_.block());
    out << '\n';
  }

  void write_heads(const std::vector<std::string>& heads, size_t width, std::ostream& out) const {
    out << std::string(longest(labels_) + 1, ' ');
    for (const auto& head : heads) out << fmt::format("{:>{}}", head, width);
    out << '\n';
  }

  void write_rows(const std::vector<std::string>& texts, size_t width, std::ostream& out) const {
    for (size_t row = 0; row < grid_.side(); ++row) {
      out << fmt::format("{:{}} ", labels_[row], longest(labels_));
      for (size_t i = row * grid_.side(); i < (row + 1) * grid_.side(); ++i) {
        const auto& cell = grid_.cells()[i];
        const auto text = fmt::format("{:>{}}", texts[i], width);
        out << (cell.measured || cell.unmeasured ? painted(text, paint_of(cell), how_) : text);
      }
      out << '\n';
    }
  }

  struct Key {
    std::string_view mark;
    Paint paint;
    std::string_view meaning;
  };

  void write_key(std::string_view unit, std::initializer_list<Key> keys, std::ostream& out) const {
    if (!unit.empty()) out << "  In " << unit << ". ";
    for (const auto& key : keys)
      out << "  " << painted(key.mark, key.paint, how_) << ' ' << key.meaning << ' ';
    out << '\n';
  }

  const Presentation& how_;
  bool latency_;
  bool loopback_ = false;
  double shortest_ = 1;  // round trip, in seconds
  Axis axis_;
  Grid grid_;
  std::vector<std::string> labels_;
};

}  // namespace

void write_matrix(const CheckResults& findings, const Presentation& how, std::ostream& out) {
  Matrix(findings, how).write(out);
}

}  // namespace fabricprobe
