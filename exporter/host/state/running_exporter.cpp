#include "exporter/host/state/running_exporter.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "exporter/host/state/state_files.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

namespace {

Result<std::string> ask_exporter(const Descriptor& socket, const std::string& request, Time limit) {
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0)
    return error("the exporter hung up: {}", errno_text(errno));
  std::string answer;
  std::array<char, 16384> chunk{};
  while (becomes_readable(socket.get(), limit - Clock::now())) {
    const auto size = ::read(socket.get(), chunk.data(), chunk.size());
    if (size <= 0) break;
    answer.append(chunk.data(), size);
  }
  if (answer.empty()) return error("the exporter did not answer in time");
  return answer;
}

}  // namespace

std::filesystem::path find_state_dir(const ConfigSource& source) {
  const auto config = source.read();
  if (config) return config->state_dir;
  Config rest;
  rest.state_dir = salvage_state_dir(source.file).value_or(rest.state_dir);
  // --state-dir cannot fail.
  if (source.apply_flags) std::ignore = source.apply_flags(rest);
  fmt::print(stderr, "fabricprobe: warning: {}; going on with the state in {}\n", config.error(),
             rest.state_dir.string());
  return rest.state_dir;
}

Result<Descriptor> call_exporter(const std::filesystem::path& state_dir) {
  const auto path = status_socket(state_dir).string();
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return error("no exporter answers at {}: {}", path, errno_text(errno));
  return socket;
}

Result<Json> ask_for_status(const Descriptor& socket, const std::string& request, Time limit) {
  return ask_exporter(socket, request, limit).and_then([](const std::string& answer) -> Result<Json> {
    auto status = Json::parse(answer, nullptr, false);
    if (!status.is_object()) return error("the exporter did not answer in time");
    if (status.contains("error")) return error("{}", status["error"].get<std::string>());
    return status;
  });
}

Result<Handover> ask_for_handover(const std::filesystem::path& state_dir, const std::string& request) {
  return call_exporter(state_dir)
      .and_then([&](const Descriptor& socket) { return ask_exporter(socket, request, Clock::now() + 2s); })
      .and_then([](const std::string& answer) -> Result<Handover> {
        auto message = decode(answer);
        if (!message || !std::holds_alternative<Handover>(*message))
          return error("the running exporter is of another version; restart it");
        return std::get<Handover>(std::move(*message));
      });
}

}  // namespace fabricprobe
