#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/settings/config.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

Result<ListenAddress> parse_listen_address(std::string_view text) {
  text = trim(text);
  const auto colon = text.rfind(':');
  const auto host = lower(text.substr(0, colon == std::string_view::npos ? 0 : colon));
  const auto port = parse_number<uint16_t>(text.substr(colon + 1));  // npos + 1 is the start
  if (!port || *port == 0) {
    return error("'{}' does not end in a port from 1 to 65535, as :18520 does", printable(text, 80));
  }
  if (host.empty() || host == "*") return ListenAddress{.port = *port};
  if (host == "localhost") return ListenAddress{"127.0.0.1", *port};
  // Without brackets, the end of ::1:18520 could be part of the address.
  const bool ambiguous = host.contains(':') && !host.starts_with('[');
  auto address = standard_address(host);
  if (ambiguous || !address) {
    return error("'{}' is not an IP address and port like :18520, 127.0.0.1:18520 or [::1]:18520",
                 printable(text, 80));
  }
  return ListenAddress{std::move(*address), *port};
}

}  // namespace fabricprobe
