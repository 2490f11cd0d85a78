#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

// How agents are started.
struct Launch {
  // With {host} in its words. Empty to run on this host.
  std::vector<std::string> command;
  bool through_shell = false;  // the command joins its arguments and gives them to a shell, as ssh does
  std::string remote_path;
  bool always_copy = false;
  std::vector<std::string> environment;  // NAME=VALUE
};

// Every line that the start-up script or an agent says begins with this. Login scripts may print others.
constexpr std::string_view kAgentMark = "fabricprobe> ";

// This program, and then the libraries that a host without it is unlikely to have.
std::vector<std::filesystem::path> program_files();

// Runs a script on `host` that finds this program there, or asks for file N by saying "send N", and then
// runs it as an agent.
Result<std::vector<std::string>> launch_arguments(const Launch& launch, const std::string& host,
                                                  const std::vector<std::filesystem::path>& files);

std::string shell_quoted(std::string_view word);

}  // namespace fabricprobe
