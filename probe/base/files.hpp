#pragma once

#include <filesystem>
#include <string_view>

#include "probe/base/result.hpp"

namespace fabricprobe {

constexpr std::string_view kDraftEnding = ".XXXXXX";

// Writes a draft beside the file, for all to read, and puts that in its place in one step.
Result<void> replace_file(const std::filesystem::path& path, std::string_view text);

}  // namespace fabricprobe
