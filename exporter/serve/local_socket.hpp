#pragma once

#include <filesystem>
#include <functional>

#include "exporter/io/future.hpp"

namespace fabricprobe {

// Answers commands on this node through a Unix socket: one line in, one answer out. Anyone may ask;
// `trusted` says whether the caller is root or this process's own user. A socket on which
// another process listens is left alone.
using LocalHandler = std::function<Async<std::string>(std::string request, bool trusted)>;
Result<void> serve_locally(asio::io_context& loop, const std::filesystem::path& socket, LocalHandler handler);

}  // namespace fabricprobe
