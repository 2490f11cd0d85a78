#include "probe/base/child.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include "probe/base/text.hpp"

namespace fabricprobe {

Result<Child> Child::start(const std::vector<std::string>& arguments, int errors) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return error("socketpair: {}", errno_text(errno));
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);

  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const auto& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  if (errors >= 0) ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  // Asio's sockets are not closed on exec, and glibc has no call that closes them all before 2.34.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    if (const int open = parse_number<int>(entry.path().filename().string()).value_or(0);
        open > STDERR_FILENO)
      ::posix_spawn_file_actions_addclose(&actions, open);
  }
  pid_t pid = 0;
  const int status = ::posix_spawnp(&pid, argv.front(), &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return error("cannot run {}: {}", printable(arguments.front()), errno_text(status));
  return Child(std::move(ours), pid);
}

void Child::hang_up() const { ::shutdown(socket(), SHUT_WR); }

bool Child::await_end(Time limit) {
  while (pid_ != 0) {
    if (::waitpid(pid_, nullptr, WNOHANG) != 0) {
      pid_ = 0;
    } else if (Clock::now() < limit) {
      std::this_thread::sleep_for(2ms);
    } else {
      return false;
    }
  }
  return true;
}

Child::~Child() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  // A process that is stuck in a driver ends only when the driver lets it.
  if (!await_end(Clock::now() + 100ms)) std::thread([pid = pid_] { ::waitpid(pid, nullptr, 0); }).detach();
}

}  // namespace fabricprobe
