#pragma once

#include <string>
#include <vector>

#include "probe/base/descriptor.hpp"

namespace fabricprobe {

// Another process, whose standard input and output are one socket. It is killed if it outlives this.
class Child {
 public:
  // With `errors`, that becomes its standard error.
  static Result<Child> start(const std::vector<std::string>& arguments, int errors = -1);
  Child(Child&& other) noexcept : socket_(std::move(other.socket_)), pid_(std::exchange(other.pid_, 0)) {}
  Child& operator=(Child&&) = delete;
  ~Child();

  int socket() const { return socket_.get(); }
  // It reads the end of its input.
  void hang_up() const;
  // Says whether it has ended by `limit`.
  bool await_end(Time limit);

 private:
  Child(Descriptor socket, pid_t pid) : socket_(std::move(socket)), pid_(pid) {}

  Descriptor socket_;
  pid_t pid_;
};

}  // namespace fabricprobe
