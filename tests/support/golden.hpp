#pragma once

#include <filesystem>

namespace fabricprobe {

// What releases have stored and sent. Add files there, and never edit one.
inline const std::filesystem::path kGoldenFiles = FABRICPROBE_GOLDEN_FILES;

}  // namespace fabricprobe
