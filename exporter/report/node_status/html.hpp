#pragma once

#include <string>
#include <string_view>

#include "exporter/core/messages/json_types.hpp"

// What the program's web pages share.

namespace fabricprobe {

std::string_view stylesheet();

// For an element's text or a quoted attribute. Control codes become "?".
std::string escape_html(std::string_view text);

// "97%". It rounds down, so that what is under a pass mark never reads as the mark.
std::string percent_text(double ratio);
// "4 s", "12 min", "3 h".
std::string age_text(Duration age);

// For the inside of a <script> element, which entities do not protect.
std::string script_json(const Json& json);

}  // namespace fabricprobe
