#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "exporter/host/gpu_helper/protocol.hpp"
#include "probe/hardware/locality.hpp"
#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

class GpuHelper {
 public:
  Attempt<Json> handle(const Json& request) {
    const auto nothing = [] { return Json(); };
    const std::string call = request.at("call");
    if (call == "list") return Gpu::list().transform([](const auto& gpus) { return Json(gpus); });
    if (call == "examine")
      return take_gpu(request).and_then([this] { return gpu_->examine(); }).transform([this] {
        return Json(gpu_->report());
      });
    if (call == "open") return open(request);
    if (call == "connect")
      return endpoint_->connect(request.at("remote").get<EndpointAddress>()).transform([this] {
        return Json(endpoint_->address());
      });
    if (call == "run") return Json(endpoint_->run(Time(Duration(request.at("start").get<int64_t>()))));
    return endpoint_->verify().transform(nothing);
  }

 private:
  Attempt<void> take_gpu(const Json& request) {
    return Gpu::open(request.at("gpu")).transform([this](std::shared_ptr<Gpu> gpu) {
      gpu_ = std::move(gpu);
    });
  }

  Attempt<Json> open(const Json& request) {
    const auto buffer = request.at("buffer").get<BufferOptions>();
    auto options = request.at("options").get<EndpointOptions>();
    options.make_buffer = [this](Device& device, size_t half_bytes) {
      return gpu_->make_buffer(device, half_bytes);
    };
    if (const auto node = options.spec.numa_node ? options.spec.numa_node : buffer.numa_node)
      bind_thread_to_numa_node(*node);
    return take_gpu(request)
        .and_then([&] { return Device::open(request.at("port").get<PortId>(), buffer); })
        .and_then([&](const std::shared_ptr<Device>& device) { return open_endpoint(device, options); })
        .transform([this](std::shared_ptr<Endpoint> endpoint) {
          endpoint_ = std::move(endpoint);
          // The copies also wake the GPU's PCIe link. What they find wrong, the transfer finds too.
          std::ignore = gpu_->examine();
          return Json{{"address", endpoint_->address()}, {"report", gpu_->report()}};
        });
  }

  // Torn down from the bottom up.
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Endpoint> endpoint_;
};

}  // namespace

int run_gpu_helper() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "fabricprobe-gpu");
  // A driver that crashes does so at every probe, and the cores would fill the disk.
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);

  GpuHelper helper;
  for (std::string line; std::getline(std::cin, line);) {
    const auto answer = helper.handle(Json::parse(line));
    const auto json = answer ? Json{{"value", *answer}} : Json{{"problem", answer.error()}};
    std::cout << dump(json) << '\n' << std::flush;
  }
  return 0;
}

}  // namespace fabricprobe
