#include "exporter/peer/session/verbs_endpoints.hpp"

#include <spdlog/spdlog.h>

#include "probe/verbs/device.hpp"

namespace fabricprobe {
namespace {

// Two QPs' worth of packets both ways, each sent up to four times, and the messages that set them up.
constexpr uint64_t kLightProbeBytes = 96 * kKiB;
constexpr int kGpuRestSlots = 12;

// A call that ends after all may have made queue pairs, and destroying those can hang as well.
template <typename Value>
Async<> discard_late_result(HardwareWatch& hardware, PortId port, Future<Value> future) {
  auto late = co_await future.get();
  hardware.call(port, [value = std::move(late)] { return true; }, kVerbsPatience);
}

}  // namespace

template <typename Value>
std::vector<VerbsEndpoints::Pending<Value>> VerbsEndpoints::start(auto job_for, Time limit) {
  std::vector<Pending<Value>> pending;
  for (size_t i = 0; i < ends.size(); ++i) {
    auto& end = ends[i];
    if (!end.problem)
      pending.push_back(
          {i, prober_.hardware.call(end.port, job_for(end), limit - Clock::now(), end.numa_node)});
  }
  return pending;
}

template <typename Value, typename Take>
Async<> VerbsEndpoints::collect(std::vector<Pending<Value>> pending, Time limit, Take take) {
  for (const auto& job : pending) {
    auto& end = ends[job.index];
    auto value = co_await job.future.get(limit);
    if (!value) {
      end.problem = Problem{Reason::local_setup,
                            fmt::format("a verbs call on {} hangs; see dmesg", to_string(end.port))};
      if constexpr (std::is_same_v<Value, OpenedEndpoint>)
        detach(prober_.loop, discard_late_result(prober_.hardware, end.port, job.future));
    } else if (!*value) {
      end.problem = value->error();
      note_trouble(end);
    } else if constexpr (!std::is_void_v<Value>) {
      take(end, std::move(**value));
    }
  }
}

Async<> VerbsEndpoints::open() {
  auto limit = Clock::now() + kVerbsPatience;
  std::map<const End*, std::shared_ptr<Device>> devices;
  for (auto& end : ends) {
    auto* port = prober_.node.port(end.port);
    const auto& device = devices[&end] = end.problem ? nullptr : prober_.hardware.device(end.port);
    if (port == nullptr || !device) {
      if (!end.problem)
        end.problem = Problem{Reason::not_active, fmt::format("{} is not open", to_string(end.port))};
      continue;
    }
    end.numa_node = end.spec.numa_node ? end.spec.numa_node : device->options().numa_node;
    if (end.spec.transfer) {
      limit += extra_patience(end.spec.transfer->memory);
    } else {
      port->traffic->excuse(kLightProbeBytes, Clock::now());
    }
  }
  auto pending = start<OpenedEndpoint>(
      [&](const End& end) {
        const auto& port = *prober_.node.port(end.port);
        const auto memory = end.spec.transfer ? end.spec.transfer->memory : Memory::host;
        EndpointOptions options{role_, end.spec, port.settings.gid};
        if (!port.report.addresses.empty()) options.ip = port.report.addresses.front();
        return [device = std::move(devices[&end]), options, memory,
                gpu = port.report.gpu.value_or(GpuChoice())] {
          if (memory == Memory::cuda)
            return open_gpu_endpoint(gpu.gpu, device->port(), device->options(), options);
          return open_endpoint(device, options).transform([](std::shared_ptr<Endpoint> endpoint) {
            return OpenedEndpoint{std::move(endpoint)};
          });
        };
      },
      limit);
  return collect(std::move(pending), limit, [this](End& end, OpenedEndpoint opened) {
    end.address = opened.endpoint->address();
    end.endpoint = std::move(opened.endpoint);
    if (auto* port = prober_.node.port(end.port); port != nullptr && opened.report)
      port->gpu.opened(std::move(*opened.report));
  });
}

void VerbsEndpoints::note_trouble(const End& end) {
  if (end.problem->reason == Reason::local_setup || end.problem->reason == Reason::nic_error)
    prober_.hardware.suspect(end.port);
  auto* port = prober_.node.port(end.port);
  if (port == nullptr || !is_gpu_skip(end.problem->reason)) return;
  if (port->gpu.trouble() != end.problem)
    spdlog::warn("port {} skips GPU memory: {}", to_string(end.port), end.problem->detail);
  port->gpu.refused(*end.problem, Clock::now() + kGpuRestSlots * prober_.node.settings().slot);
}

Async<> VerbsEndpoints::connect() {
  const auto limit = Clock::now() + kVerbsPatience;
  auto pending = start<EndpointAddress>(
      [](const End& end) {
        return [endpoint = end.endpoint, remote = end.remote] {
          return endpoint->connect(remote).transform([&] { return endpoint->address(); });
        };
      },
      limit);
  return collect(std::move(pending), limit,
                 [](End& end, EndpointAddress agreed) { end.address = std::move(agreed); });
}

void VerbsEndpoints::begin_run(Time start_at) {
  run_limit_ = start_at + kVerbsPatience;
  for (const auto& end : ends) {
    if (!end.problem) run_limit_ = std::max(run_limit_, start_at + end.spec.deadline() + kVerbsPatience);
  }
  running_ = start<Measurement>(
      [start_at](const End& end) {
        return [endpoint = end.endpoint, start_at] { return Attempt<Measurement>(endpoint->run(start_at)); };
      },
      run_limit_ + (role_ == Role::responder ? kLongestLead + kVerbsPatience : 0s));
}

Async<> VerbsEndpoints::end_run() {
  return collect(std::exchange(running_, {}), run_limit_, [this](End& end, Measurement measured) {
    if (measured.problem && measured.problem->reason == Reason::nic_error) prober_.hardware.suspect(end.port);
    end.measured = std::move(measured);
  });
}

Async<> VerbsEndpoints::close() {
  for (const auto& end : ends) {
    if (end.endpoint) end.endpoint->cancel();
  }
  co_await end_run();
  if (role_ == Role::responder && !ends.empty() && ends.front().spec.asks_if_heard && ends.front().endpoint) {
    const auto limit = Clock::now() + kVerbsPatience;
    auto asking = start<bool>(
        [](const End& end) {
          return [endpoint = end.endpoint] { return Attempt<bool>(endpoint->has_heard()); };
        },
        limit);
    co_await collect(std::move(asking), limit, [](End& end, bool heard) { end.measured.heard = heard; });
  }
  std::vector<Pending<void>> pending;
  for (size_t i = 0; i < ends.size(); ++i) {
    auto& end = ends[i];
    if (!end.endpoint) continue;
    // The job holds the last reference, so the QPs are destroyed on its thread.
    auto job = [endpoint = std::move(end.endpoint), verify = end.to_verify && !end.problem] {
      return verify ? endpoint->verify() : Attempt<void>();
    };
    pending.push_back({i, prober_.hardware.call(end.port, std::move(job), kVerbsPatience, end.numa_node)});
  }
  co_await collect(std::move(pending), Clock::now() + kVerbsPatience, nullptr);
}

}  // namespace fabricprobe
