#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

constexpr size_t kMaxNodes = 65536;
// Of the names in one file, repeats included: a batch system's host file has a line for each core.
constexpr size_t kMaxMentions = 32 * kMaxNodes;
// Of a host file or a topology file.
constexpr size_t kMaxNodeFileBytes = size_t{16} << 20;

// The entries of a hostlist: what lies between the commas and blanks that are outside brackets.
std::vector<std::string_view> hostlist_entries(std::string_view text);

// Expands a Slurm hostlist, in the order written. Names are checked and put in lower case, and addresses in
// their standard form.
Result<std::vector<std::string>> expand_hostlist(std::string_view text);

// "gpu[01-03,07],login"
std::string fold_hostlist(std::vector<std::string> hosts);

// Reads a plain list, an MPI host file or Prometheus file_sd JSON. Each host comes once, in the order
// written. A file without hosts is an error, so that a half-written one cannot empty the cluster.
Result<std::vector<std::string>> read_host_file(const std::filesystem::path& path);
// `source` names the text in errors.
Result<std::vector<std::string>> parse_host_file(std::string_view text, std::string_view source);

}  // namespace fabricprobe
