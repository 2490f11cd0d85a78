#include "exporter/serve/service/pauses.hpp"

namespace fabricprobe {

Pauses::Stored Pauses::read(const std::filesystem::path& state_dir) {
  return {{read_pause(state_dir, PauseSource::local), read_pause(state_dir, PauseSource::remote)}};
}

void Pauses::take(const Stored& stored, const Now& now) {
  error_.clear();
  for (const auto source : values_of<PauseSource>()) {
    const auto& read = stored[source];
    if (!read) error_ = "probing is paused while its state cannot be read: " + read.error();
    // A pause that cannot be read may well be meant to hold.
    const auto pause = read ? *read : Pause{now.wall + 1h, read.error()};
    auto& held = held_[source];
    if (pause && held.stored && pause->until == held.stored->until) continue;
    held = {pause, pause ? now.steady + (pause->until - now.wall) : Time()};
  }
}

std::optional<Pause> Pauses::current(const Now& now) const {
  const auto& longest = *std::ranges::max_element(held_.items, {}, &Held::until);
  if (!longest.stored || longest.until <= now.steady) return std::nullopt;
  return Pause{now.to_wall(longest.until), longest.stored->reason};
}

}  // namespace fabricprobe
