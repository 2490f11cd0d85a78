#pragma once

#include "exporter/config/neighbors/neighbors_file.hpp"

namespace fabricprobe {

// The output of `lldpcli -f json0 show neighbors`.
Result<std::vector<SeenCable>> parse_lldp(std::string_view text);

// `socket` is lldpd's, if that is not in its usual place.
Result<std::vector<SeenCable>> ask_lldpd(const std::string& socket);

}  // namespace fabricprobe
