#include "exporter/core/schedule/tournament.hpp"

#include <numbers>
#include <numeric>

namespace fabricprobe {

Tournament::Tournament(size_t nodes) : nodes_(nodes), rounds_(nodes < 2 ? 0 : nodes - 1 + nodes % 2) {
  if (rounds_ == 0) return;
  // Steps of the golden section keep each partner far from all the recent ones. A stride that shares no
  // factor with the number of rounds takes each round once.
  stride_ = static_cast<size_t>(static_cast<double>(rounds_) / std::numbers::phi);
  while (std::gcd(stride_, rounds_) != 1) ++stride_;
}

std::optional<size_t> Tournament::partner(size_t node, uint64_t round) const {
  if (rounds_ == 0) return std::nullopt;
  // Two nodes on the circle meet when their numbers add up to `sum`. The one that would meet itself takes the
  // node in the centre, which with an odd number of nodes is nobody.
  const size_t centre = rounds_;
  const size_t sum = round % rounds_ * stride_ % rounds_;
  if (node == centre) return sum * ((rounds_ + 1) / 2) % rounds_;
  const size_t other = (sum + rounds_ - node) % rounds_;
  if (other != node) return other;
  return centre < nodes_ ? std::optional(centre) : std::nullopt;
}

}  // namespace fabricprobe
