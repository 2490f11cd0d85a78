#include "exporter/serve/service/systemd.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "probe/base/descriptor.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

std::string_view from_environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here changes it
  return value != nullptr ? value : "";
}

// The journal takes a line's priority from a prefix such as "<4>".
class JournalPriority final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    constexpr std::string_view kByLevel = "7764327";
    fmt::format_to(std::back_inserter(line), "<{}>", kByLevel[message.level]);
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JournalPriority>();
  }
};

}  // namespace

void log_to_journal_if_there() {
  struct stat errors{};
  if (::fstat(STDERR_FILENO, &errors) != 0 ||
      from_environment("JOURNAL_STREAM") != fmt::format("{}:{}", errors.st_dev, errors.st_ino))
    return;
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<JournalPriority>('*').set_pattern("%*%l %v");
  spdlog::set_formatter(std::move(formatter));
}

void notify_systemd(std::string_view state) {
  const auto path = from_environment("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.front() == '@') address.sun_path[0] = '\0';  // the abstract namespace
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + path.size());
}

Async<> feed_watchdog() {
  const std::chrono::microseconds limit(parse_number<int64_t>(from_environment("WATCHDOG_USEC")).value_or(0));
  while (limit > 0s) {
    notify_systemd("WATCHDOG=1");
    // A datagram is lost when systemd's queue is full, so several go out within the limit.
    co_await sleep_for(limit / 4);
  }
}

}  // namespace fabricprobe
