#pragma once

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <string>

// The words in the file that FAKE_GPU names, or in /run/fake-gpu, tell the stand-ins how to behave.

namespace fake_gpu {

// The name of a memory file that stands for a dma-buf mapped for PCIe.
constexpr const char* kPcieMapped = "mapped for PCIe";

inline std::string orders() {
  const char* named = std::getenv("FAKE_GPU");  // NOLINT(concurrency-mt-unsafe)
  return named != nullptr ? named : "/run/fake-gpu";
}

inline const std::set<std::string>& words() {
  static const auto all = [] {
    std::ifstream file(orders());
    return std::set<std::string>(std::istream_iterator<std::string>(file), {});
  }();
  return all;
}

inline bool told(const char* word) { return words().contains(word); }

// From a word such as name=15, and else 0.
inline int number(const std::string& name) {
  const auto word = words().lower_bound(name + "=");
  return word != words().end() && word->starts_with(name + "=") ? std::stoi(word->substr(name.size() + 1))
                                                                : 0;
}

}  // namespace fake_gpu
