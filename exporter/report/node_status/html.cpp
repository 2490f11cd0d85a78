#include "exporter/report/node_status/html.hpp"

#include "exporter/report/node_status/documents.hpp"

namespace fabricprobe {

std::string_view stylesheet() {
  return
#include "embedded/report/node_status/page.css.inc"
      ;
}

std::string escape_html(std::string_view text) {
  constexpr std::string_view kMarkup = "&<>\"'";
  std::string html;
  for (const char c : readable(text, text.size())) {
    if (!kMarkup.contains(c)) {
      html += c;
    } else {
      html += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return html;
}

std::string percent_text(double ratio) { return fmt::format("{:.0f}%", std::floor(ratio * 100)); }

std::string age_text(Duration age) {
  if (age < 2min) return fmt::format("{} s", std::max<int64_t>(age / 1s, 0));
  return age < 2h ? fmt::format("{} min", (age + 30s) / 1min) : fmt::format("{} h", (age + 30min) / 1h);
}

std::string script_json(const Json& json) {
  std::string text;
  for (const char c : dump(json)) {
    // Both "</script" and "<!--" change where the element ends.
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace fabricprobe
