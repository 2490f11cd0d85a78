#include "exporter/check/running_exporter.hpp"

namespace fabricprobe {
namespace {

// An exporter hangs up on a caller that stays silent for a little longer than this.
constexpr Duration kChannelLifetime = 4s;

class RunningExporter final : public Remote {
 public:
  RunningExporter(Dialer& dialer, std::string host) : dialer_(dialer), host_(std::move(host)) {}

  Async<Result<Measured>> ask(Measure request, Duration patience) override {
    if (!channel_ || Clock::now() > last_used_ + kChannelLifetime) {
      const Hello nameless;
      const auto call = co_await dialer_.dial_host(host_, nameless);
      if (!call) {
        co_return error("{}{}", call.error().detail,
                        call.error().reason == Reason::peer_away ? "; start its exporter, or use --ssh" : "");
      }
      channel_ = call->channel;
    }
    try {
      co_await channel_->send(std::move(request));
      auto answer = co_await channel_->expect<Measured>(patience);
      last_used_ = Clock::now();
      co_return answer;
    } catch (const ChannelError& failed) {
      co_return error("{}", failed.what());
    }
  }

 private:
  Dialer& dialer_;
  std::string host_;
  std::shared_ptr<Conversation> channel_;
  Time last_used_;
};

}  // namespace

std::unique_ptr<Remote> running_exporter(Dialer& dialer, std::string host) {
  return std::make_unique<RunningExporter>(dialer, std::move(host));
}

}  // namespace fabricprobe
