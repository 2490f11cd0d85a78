#pragma once

#include "exporter/peer/meeting/conversation.hpp"

namespace fabricprobe {

// A host's exporter or agent, as `check` talks to it. One request at a time.
class Remote {
 public:
  Remote() = default;
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  virtual ~Remote() = default;

  // The first request also makes the connection.
  virtual Async<Result<Measured>> ask(Measure request, Duration patience) = 0;
  // Tells an agent to end, and then waits until it has.
  virtual void dismiss() {}
  virtual void await_end(Time /*limit*/) {}
};

}  // namespace fabricprobe
