#pragma once

#include <sys/random.h>

#include <cstdint>
#include <string_view>

#include "probe/base/units.hpp"

namespace fabricprobe {

// Nodes must agree on these values whatever their compiler, so the standard library's will not do.
// SplitMix64's finaliser.
constexpr uint64_t mix(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

constexpr double unit_interval(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

inline uint64_t fresh_seed() {
  uint64_t seed = Clock::now().time_since_epoch().count();
  [[maybe_unused]] const auto filled = ::getrandom(&seed, sizeof seed, 0);
  return seed;
}

// For jitter and flow labels; not for secrets.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  uint64_t next() { return mix(state_++); }
  double fraction() { return unit_interval(next()); }
  Duration between(Duration low, Duration high) { return low + scaled(high - low, fraction()); }

 private:
  uint64_t state_;
};

}  // namespace fabricprobe
