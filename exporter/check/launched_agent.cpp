#include "exporter/check/launched_agent.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <asio/local/stream_protocol.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <fstream>
#include <sstream>

#include "probe/base/child.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

class LaunchedAgent final : public Remote {
 public:
  LaunchedAgent(asio::io_context& loop, AgentKit& kit, std::string host)
      : loop_(loop), kit_(kit), host_(std::move(host)), socket_(loop), watchdog_(loop) {}

  Async<Result<Measured>> ask(Measure request, Duration patience) override {
    watchdog_.expires_after(patience);
    watchdog_.async_wait([this](std::error_code cancelled) {
      timed_out_ = !cancelled;
      if (timed_out_) socket_.close(cancelled);
    });
    Result<Measured> answer = error("the agent answered out of turn");
    try {
      if (!child_) co_await launch();
      const auto line = encode(std::move(request)) + "\n";
      co_await write(line);
      auto message = decode(co_await read());
      if (!message) throw std::runtime_error(message.error().detail);
      if (auto* measured = std::get_if<Measured>(&*message)) answer = std::move(*measured);
    } catch (const std::system_error&) {
      answer = error("{}", last_words());
    } catch (const std::runtime_error& failed) {
      answer = error("{}", failed.what());
    }
    watchdog_.cancel();
    co_return answer;
  }

  void dismiss() override {
    if (child_) child_->hang_up();
  }
  void await_end(Time limit) override {
    if (child_) child_->await_end(limit);
    child_.reset();
  }

 private:
  Async<> launch() {
    auto child = launch_arguments(kit_.launch, host_, kit_.files).and_then([this](const auto& arguments) {
      return Child::start(arguments, errors_.get());
    });
    if (!child) throw std::runtime_error(child.error());
    socket_.assign({}, ::dup(child_.emplace(std::move(*child)).socket()));

    constexpr std::string_view kSend = "send ";
    for (auto line = co_await read(); line.starts_with(kSend); line = co_await read()) {
      co_await write(
          contents_of(parse_number<size_t>(line.substr(kSend.size())).value_or(0) % kit_.files.size()));
    }
    kit_.orders.name = host_;
    const auto orders = kit_.orders.to_line();
    co_await write(orders);
    detach(loop_, beat());
  }

  const std::string& contents_of(size_t file) {
    const auto [entry, is_new] = kit_.contents.try_emplace(file);
    if (is_new)
      entry->second =
          (std::ostringstream() << std::ifstream(kit_.files[file], std::ios::binary).rdbuf()).str();
    return entry->second;
  }

  Async<> beat() {
    while (child_) {
      co_await sleep_for(kHeartbeat);
      if (child_ && !writing_) ::send(child_->socket(), "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
  }

  Async<> write(const std::string& bytes) {
    writing_ = true;
    co_await asio::async_write(socket_, asio::buffer(bytes), asio::use_awaitable);
    writing_ = false;
  }

  Async<std::string> read() {
    while (true) {
      const auto size = co_await asio::async_read_until(
          socket_, asio::dynamic_buffer(input_, 4 * kMaxMessageSize), '\n', asio::use_awaitable);
      const auto line = input_.substr(0, size);
      input_.erase(0, size);
      if (const auto mark = line.find(kAgentMark); mark != std::string::npos) {
        co_return std::string(trim(std::string_view(line).substr(mark + kAgentMark.size())));
      }
    }
  }

  // What the launcher or the agent last complained of.
  std::string last_words() {
    if (timed_out_) return "no answer in time";
    if (child_) child_->await_end(Clock::now() + 100ms);
    std::string text(kKiB, '\0');
    const auto from = std::max<off_t>(::lseek(errors_.get(), 0, SEEK_END) - std::ssize(text), 0);
    text.resize(std::max<ssize_t>(::pread(errors_.get(), text.data(), text.size(), from), 0));
    const auto lines = split(text, "\r\n");
    return lines.empty() ? "the agent ended" : printable(lines.back());
  }

  asio::io_context& loop_;
  AgentKit& kit_;
  std::string host_;
  Descriptor errors_{::memfd_create("agent errors", MFD_CLOEXEC)};
  std::optional<Child> child_;
  asio::local::stream_protocol::socket socket_;
  asio::steady_timer watchdog_;
  std::string input_;
  bool writing_ = false;
  bool timed_out_ = false;
};

}  // namespace

std::unique_ptr<Remote> launched_agent(asio::io_context& loop, AgentKit& kit, std::string host) {
  return std::make_unique<LaunchedAgent>(loop, kit, std::move(host));
}

}  // namespace fabricprobe
