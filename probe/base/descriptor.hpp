#pragma once

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string_view>
#include <utility>

#include "probe/base/units.hpp"

namespace fabricprobe {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Whether all of `text` reached the disk. If not, errno says why.
inline bool write_and_sync(const Descriptor& file, std::string_view text) {
  while (!text.empty()) {
    const auto written = ::write(file.get(), text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return ::fsync(file.get()) == 0;
}

// Raises this process's limit on open descriptors as far as it may, and gives that.
inline size_t allow_descriptors() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

inline bool becomes_readable(int descriptor, Duration within) {
  const auto limit = Clock::now() + within;
  pollfd watched{.fd = descriptor, .events = POLLIN};
  while (true) {
    const auto left = std::max<Duration>(limit - Clock::now(), 0s);
    const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
    const int ready = ::ppoll(&watched, 1, &timeout, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace fabricprobe
