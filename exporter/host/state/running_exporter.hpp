#pragma once

#include "exporter/core/messages/json_types.hpp"
#include "exporter/core/messages/messages.hpp"
#include "exporter/host/setup/setup.hpp"
#include "probe/base/descriptor.hpp"

// How a command reaches the exporter on this node.

namespace fabricprobe {

// The exporter runs on after a bad edit of its configuration, so that is only a warning here.
std::filesystem::path find_state_dir(const ConfigSource& source);

Result<Descriptor> call_exporter(const std::filesystem::path& state_dir);
// Sends one line, and gives the status that comes back.
Result<Json> ask_for_status(const Descriptor& socket, const std::string& request, Time limit);
// The same for "findings\n" and "yield\n".
Result<Handover> ask_for_handover(const std::filesystem::path& state_dir, const std::string& request);

}  // namespace fabricprobe
