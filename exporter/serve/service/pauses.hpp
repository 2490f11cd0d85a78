#pragma once

#include "exporter/host/state/state_files.hpp"

namespace fabricprobe {

// The pauses that hold for this node. Each runs out by the steady clock, so that a step of the wall clock
// does not end it.
class Pauses {
 public:
  using Stored = EnumMap<PauseSource, Result<std::optional<Pause>>>;

  // Blocks.
  static Stored read(const std::filesystem::path& state_dir);
  void take(const Stored& stored, const Now& now);

  // The one that lasts longer, with its end by the wall clock as that is now.
  std::optional<Pause> current(const Now& now) const;
  const std::string& error() const { return error_; }

 private:
  struct Held {
    std::optional<Pause> stored;
    Time until{};
  };

  EnumMap<PauseSource, Held> held_;
  std::string error_;
};

}  // namespace fabricprobe
