#pragma once

#include "tests/sim/model.hpp"

namespace fabricprobe::sim {

// One direction of a link between a leaf and a spine, or between a spine and a core switch.
struct CableId {
  size_t rail = 0;
  bool to_core = false;
  size_t lower = 0;  // the leaf, or the spine's number among those of all pods
  size_t upper = 0;  // the spine within its pod, or the core among that spine's
  bool upwards = true;

  auto operator<=>(const CableId&) const = default;
  // Of the switch port that receives. Nothing is ever sent to it.
  std::string address() const {
    return fmt::format("{}.{}.{}.{}", rail * 4 + (to_core ? 2 : 0) + (upwards ? 1 : 0), lower / 256,
                       lower % 256, upper);
  }

  static CableId at_random(const Model& model, size_t rail, Dice& dice) {
    const bool to_core = model.pods() > 1 && dice.chance(0.5);
    return {rail, to_core, dice.below(to_core ? model.pods() * model.spines() : model.leaves()),
            dice.below(model.spines()), dice.chance(0.5)};
  }
};

struct CableDefect {
  enum class Kind : uint8_t { slow, lossy, drops_data, drops_all };

  Kind kind = Kind::slow;
  double speed = 1;

  bool is_dead() const { return kind >= Kind::drops_data; }
};

}  // namespace fabricprobe::sim
