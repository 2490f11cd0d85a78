#pragma once

#include "exporter/check/agent.hpp"
#include "exporter/check/launch.hpp"
#include "exporter/check/sweeper/remote.hpp"

namespace fabricprobe {

// What all agents of one check share.
struct AgentKit {
  Launch launch;
  AgentOrders orders;
  std::vector<std::filesystem::path> files = program_files();
  std::map<size_t, std::string> contents;  // of those files that some host has asked for
};

std::unique_ptr<Remote> launched_agent(asio::io_context& loop, AgentKit& kit, std::string host);

}  // namespace fabricprobe
