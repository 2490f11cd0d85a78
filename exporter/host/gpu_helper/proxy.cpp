#include <sys/socket.h>

#include <atomic>

#include "exporter/host/gpu_helper/protocol.hpp"
#include "probe/base/child.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kCallPatience = 3500ms;
constexpr Duration kExitPatience = 2s;

// One helper process, from the exporter's side.
class HelperProcess {
 public:
  HelperProcess() = default;
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() {
    if (!child_) return;
    child_->hang_up();
    child_->await_end(Clock::now() + (broken_ ? 0s : kExitPatience));
  }

  // `cancelled` ends the wait early.
  template <typename T>
  Attempt<T> call(const Json& request, Time limit, const std::atomic<bool>& cancelled = false) {
    if (!child_) return problem(Reason::local_setup, "{}", child_.error());
    if (std::exchange(broken_, true)) return problem(Reason::peer_away, "cancelled");
    const auto line = dump(request) + "\n";
    ::send(child_->socket(), line.data(), line.size(), MSG_NOSIGNAL);

    std::string text;
    while (!text.ends_with('\n')) {
      if (cancelled) return problem(Reason::peer_away, "cancelled");
      if (Clock::now() > limit)
        return problem(Reason::gpu_driver, "a call to the GPU's driver hangs; see dmesg");
      if (!becomes_readable(child_->socket(), 100ms)) continue;
      std::array<char, 4096> chunk{};
      const auto size = ::read(child_->socket(), chunk.data(), chunk.size());
      if (size <= 0) return problem(Reason::gpu_driver, "the GPU's helper process crashed; see dmesg");
      text.append(chunk.data(), size);
    }
    try {
      const auto answer = parse_untrusted(text);
      broken_ = false;
      if (answer.contains("problem")) return std::unexpected(answer["problem"].get<Problem>());
      return answer.at("value").get<T>();
    } catch (const std::exception&) {
      return problem(Reason::gpu_driver, "the GPU's helper process said: {}", printable(text));
    }
  }

 private:
  // This name works even after the program's file has been replaced or deleted.
  Result<Child> child_ = Child::start({"/proc/self/exe", "gpu-helper"});
  bool broken_ = false;
};

class EndpointProxy final : public Endpoint {
 public:
  Attempt<GpuReport> open(const Json& request, Duration deadline) {
    deadline_ = deadline;
    return helper_.call<Json>(request, Clock::now() + kGpuStartPatience)
        .transform([this](const Json& opened) {
          opened.at("address").get_to(address_);
          return opened.at("report").get<GpuReport>();
        });
  }

  const EndpointAddress& address() const override { return address_; }
  Attempt<void> connect(const EndpointAddress& remote) override {
    return helper_
        .call<EndpointAddress>({{"call", "connect"}, {"remote", remote}}, Clock::now() + kCallPatience)
        .transform([this](EndpointAddress agreed) { address_ = std::move(agreed); });
  }
  Attempt<void> verify() override {
    return helper_.call<Json>({{"call", "verify"}}, Clock::now() + kCallPatience).transform([](const Json&) {
    });
  }
  void cancel() override { cancelled_ = true; }

  Measurement run(Time start) override {
    const Json request{{"call", "run"}, {"start", start.time_since_epoch().count()}};
    const auto measured = helper_.call<Measurement>(request, start + deadline_ + kCallPatience, cancelled_);
    return measured ? *measured : Measurement{.problem = measured.error()};
  }

 private:
  HelperProcess helper_;
  EndpointAddress address_;
  Duration deadline_{};
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

Attempt<OpenedEndpoint> open_gpu_endpoint(const std::string& gpu, const PortId& port,
                                          const BufferOptions& buffer, const EndpointOptions& options) {
  const auto proxy = std::make_shared<EndpointProxy>();
  const Json request{
      {"call", "open"}, {"gpu", gpu}, {"port", port}, {"buffer", buffer}, {"options", options}};
  return proxy->open(request, options.spec.transfer->deadline).transform([&](GpuReport report) {
    return OpenedEndpoint{proxy, std::move(report)};
  });
}

Attempt<std::vector<ListedGpu>> list_gpus_safely() {
  return HelperProcess().call<std::vector<ListedGpu>>({{"call", "list"}}, Clock::now() + kGpuStartPatience);
}

Attempt<GpuReport> examine_gpu(const std::string& gpu) {
  return HelperProcess().call<GpuReport>({{"call", "examine"}, {"gpu", gpu}},
                                         Clock::now() + kGpuStartPatience);
}

}  // namespace fabricprobe
