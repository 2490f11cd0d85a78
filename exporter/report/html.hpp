#pragma once

#include <string>
#include <string_view>

#include "exporter/wire/json_types.hpp"

// What the program's web pages share.

namespace fabricprobe {

std::string_view stylesheet();

// For an element's text or a quoted attribute. Whatever is not printable ASCII becomes "?".
std::string escape_html(std::string_view text);

// For the inside of a <script> element, which entities do not protect.
std::string script_json(const Json& json);

}  // namespace fabricprobe
