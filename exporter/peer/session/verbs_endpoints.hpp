#pragma once

#include "exporter/peer/session/verbs_prober.hpp"

namespace fabricprobe {

// Endpoints on this machine's NICs. Their calls run off the loop.
class VerbsEndpoints final : public EndpointSet {
 public:
  VerbsEndpoints(VerbsProber& prober, Role role) : prober_(prober), role_(role) {}

  Async<> open() override;
  Async<> connect() override;
  void begin_run(Time start_at) override;
  Async<> end_run() override;
  Async<> close() override;

 private:
  template <typename Value>
  struct Pending {
    size_t index;
    Future<Attempt<Value>> future;
  };

  template <typename Value>
  std::vector<Pending<Value>> start(auto job_for, Time limit);
  template <typename Value, typename Take>
  Async<> collect(std::vector<Pending<Value>> pending, Time limit, Take take);

  void note_trouble(const End& end);

  VerbsProber& prober_;
  Role role_;
  std::vector<Pending<Measurement>> running_;
  Time run_limit_;
};

}  // namespace fabricprobe
