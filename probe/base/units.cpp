#include "probe/base/units.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

struct Quantity {
  double value;
  std::string_view unit;
};

// Removes one number and the unit after it from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  constexpr std::string_view kNumeric = "0123456789.";
  const auto unit_at = std::min(text.find_first_not_of(kNumeric), text.size());
  const auto end = std::min(text.find_first_of(kNumeric, unit_at), text.size());
  const auto value = parse_number<double>(text.substr(0, unit_at));
  const auto unit = trim(text.substr(unit_at, end - unit_at));
  text.remove_prefix(end);
  if (!value) return std::nullopt;
  return Quantity{*value, unit};
}

// Removes a leading k, m, g or t from `unit`, and returns its factor.
double take_prefix(std::string_view& unit, double step) {
  const auto power =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(lower(unit).front());
  if (power == std::string_view::npos) return 1;
  unit.remove_prefix(1);
  return std::pow(step, power + 1);
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::contains(choices, lower(text));
}

}  // namespace

Result<Rate> parse_rate(std::string_view text) {
  auto rest = trim(text);
  const auto quantity = take_quantity(rest);
  auto unit = quantity ? quantity->unit : "";
  const double factor = take_prefix(unit, 1000);
  if (!quantity || !rest.empty() || factor == 1 ||
      !is_one_of(unit, {"", "b", "be", "b/s", "b/sec", "bps", "bit", "bit/s", "bits/s"})) {
    return error("'{}' is not a rate; write it like 400Gb/s", printable(text));
  }
  if (unit == "B" || unit == "B/S" || unit == "BPS" || unit == "B/SEC") {
    return error("'{}' could be bits or bytes; write Gb/s for bits or GB/s for bytes", printable(text));
  }
  const bool in_bytes = unit == "B/s" || unit == "Bps" || unit == "B/sec";
  const Rate rate{quantity->value * factor / (in_bytes ? 1 : 8)};
  if (rate < Rate::megabits(1) || rate > Rate::gigabits(12800)) {
    return error("rate '{}' is outside 1Mb/s to 12.8Tb/s", printable(text));
  }
  return rate;
}

Result<Duration> parse_duration(std::string_view text) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>(
      {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
  auto rest = trim(text);
  if (rest == "0") return 0s;
  double seconds = 0;
  do {
    const auto quantity = take_quantity(rest);
    const auto* unit = std::ranges::find(kUnits, lower(quantity ? quantity->unit : ""),
                                         &std::pair<std::string_view, double>::first);
    if (unit == kUnits.end()) {
      return error("'{}' is not a duration; write it with a unit, like 20ms, 5s or 1h30m", printable(text));
    }
    seconds += quantity->value * unit->second;
  } while (!rest.empty());
  if (seconds > 366 * 86400) return error("duration '{}' is longer than a year", printable(text));
  return Duration(std::llround(seconds * 1e9));
}

Result<uint64_t> parse_size(std::string_view text) {
  auto rest = trim(text);
  const auto quantity = take_quantity(rest);
  auto unit = quantity ? quantity->unit : "";
  const double bytes = take_prefix(unit, 1024) * (quantity ? quantity->value : 0);
  if (!quantity || !rest.empty() || !is_one_of(unit, {"", "b", "ib"}) || bytes > 1e15) {
    return error("'{}' is not a size; write it like 65536 or 64KiB", printable(text));
  }
  return static_cast<uint64_t>(bytes);
}

Result<double> parse_ratio(std::string_view text) {
  const bool percent = text.ends_with('%');
  const auto number = parse_number<double>(trim(text.substr(0, text.size() - (percent ? 1 : 0))));
  const double value = number.value_or(0) / (percent ? 100 : 1);
  if (value > 0 && value <= 1) return value;
  return error("'{}' is not a ratio above 0 and at most 1; write it like 0.9 or 90%", printable(text, 80));
}

std::string to_string(Rate rate) {
  const double megabits = rate / Rate::megabits(1);
  if (megabits >= 9.999e6) return fmt::format("{:.4g} Tb/s", megabits / 1e6);
  return megabits < 1000 ? fmt::format("{:.4g} Mb/s", megabits) : fmt::format("{:.4g} Gb/s", megabits / 1000);
}

std::string to_string(Duration duration) {
  const double seconds = to_seconds(duration);
  const double size = std::abs(seconds);
  if (size == 0) return "0s";
  // What rounds to 1000 would be written with an exponent.
  if (size < 0.999e-3) return fmt::format("{:.3g}us", seconds * 1e6);
  if (size < 0.999) return fmt::format("{:.3g}ms", seconds * 1e3);
  if (size < 120) return fmt::format("{:.3g}s", seconds);
  if (size < 7200) return fmt::format("{:.3g}m", seconds / 60);
  return fmt::format("{:.4g}h", seconds / 3600);
}

}  // namespace fabricprobe
