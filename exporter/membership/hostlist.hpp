#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

constexpr size_t kMaxNodes = 65536;

// Expands a Slurm hostlist, in the order written. Names are checked and put in lower case, and addresses in
// their standard form.
Result<std::vector<std::string>> expand_hostlist(std::string_view text);

// Reads a plain list, an MPI host file or Prometheus file_sd JSON.
Result<std::vector<std::string>> read_host_file(const std::filesystem::path& path);

}  // namespace fabricprobe
