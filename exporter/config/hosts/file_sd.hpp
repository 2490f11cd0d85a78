#pragma once

#include <functional>
#include <string_view>

#include "probe/base/result.hpp"

namespace fabricprobe {

// Tells JSON from a plain list, which may also start with a bracket: [fd00::1].
bool looks_like_json(std::string_view text);

using TargetVisitor = std::function<Result<void>(std::string_view target)>;

// Visits each target of a Prometheus file_sd file. Errors, the visitor's too, read "SOURCE:LINE: cause".
Result<void> visit_file_sd_targets(std::string_view text, std::string_view source,
                                   const TargetVisitor& visit);

}  // namespace fabricprobe
