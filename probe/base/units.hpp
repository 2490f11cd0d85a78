#pragma once

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "probe/base/result.hpp"

namespace fabricprobe {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;
using WallTime = std::chrono::system_clock::time_point;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
constexpr Duration from_seconds(double seconds) {
  constexpr double kLongest = 1e9;  // any more would overflow when times are added
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(std::min(seconds, kLongest)));
}
constexpr Duration scaled(Duration duration, double factor) {
  return from_seconds(to_seconds(duration) * factor);
}

struct Rate {
  double bytes_per_second = 0;

  static constexpr Rate megabits(double value) { return {value * 1e6 / 8}; }
  static constexpr Rate gigabits(double value) { return {value * 1e9 / 8}; }
  static constexpr Rate of(uint64_t bytes, Duration time) {
    return {time > 0s ? static_cast<double>(bytes) / to_seconds(time) : 0};
  }

  constexpr uint64_t bytes_in(Duration time) const {
    return static_cast<uint64_t>(bytes_per_second * to_seconds(time));
  }
  constexpr Duration time_for(uint64_t bytes) const {
    return from_seconds(static_cast<double>(bytes) / bytes_per_second);
  }
  constexpr Rate operator*(double factor) const { return {bytes_per_second * factor}; }
  constexpr double operator/(Rate other) const { return bytes_per_second / other.bytes_per_second; }
  auto operator<=>(const Rate&) const = default;
};

// "400Gb/s", "2.5 Gbps", "100mbit", "400G", "50GB/s". A capital B in a spelling that is otherwise in mixed
// case means bytes; "400GB/S" and "400 GBPS" could mean either, and are refused.
Result<Rate> parse_rate(std::string_view text);
// "20ms", "5 s", "1h30m", "0".
Result<Duration> parse_duration(std::string_view text);
// "65536", "64KiB", "1M". All prefixes are powers of 1024.
Result<uint64_t> parse_size(std::string_view text);

// "0.9", "90%": above 0 and at most 1.
Result<double> parse_ratio(std::string_view text);

std::string to_string(Rate rate);
std::string to_string(Duration duration);

}  // namespace fabricprobe
