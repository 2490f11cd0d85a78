#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace fabricprobe {

// A round-robin tournament by the circle method. Every node works out its own partner, in constant time.
class Tournament {
 public:
  explicit Tournament(size_t nodes);

  size_t rounds() const { return rounds_; }
  // Nothing on a bye. Rounds past the last begin the next tournament.
  std::optional<size_t> partner(size_t node, uint64_t round) const;

 private:
  size_t nodes_;
  size_t rounds_;
  size_t stride_ = 1;
};

}  // namespace fabricprobe
