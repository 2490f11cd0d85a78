#include "exporter/cli/commands/commands.hpp"

#include <fmt/format.h>

namespace fabricprobe {

// A round at a time: 10,000 nodes make 50 million pairs. Host names hold nothing that JSON must escape.
Result<int> show_schedule(const ConfigSource& source, Format format) {
  const auto peers = source.read().and_then(find_peers);
  if (!peers) return pass_on(peers);
  const Members members(*peers);
  if (members.size() == 0) return error("no hosts: name some, or give --peers-file or --config");
  if (const auto twice = node_listed_twice(members)) fmt::print(stderr, "fabricprobe: warning: {}\n", *twice);

  const bool json = format == Format::json;
  const Tournament tournament(members.size());
  if (json) fmt::print(R"({{"nodes":["{}"],"rounds":[)", fmt::join(members.names(), R"(",")"));
  std::string line;
  for (size_t round = 0; round < tournament.rounds(); ++round) {
    line = json ? (round == 0 ? "[" : ",[") : fmt::format("round {}: ", round + 1);
    std::string bye;
    for (size_t node = 0; node < members.size(); ++node) {
      const auto partner = tournament.partner(node, round);
      if (!partner) bye = members[node];
      if (!partner || *partner < node) continue;
      line.append(json ? "[\"" : "").append(members[node]).append(json ? "\",\"" : " - ");
      line.append(members[*partner]).append(json ? "\"]," : ", ");
    }
    line.resize(line.size() - (json ? 1 : 2));
    fmt::print("{}{}", line, json ? "]" : bye.empty() ? "\n" : "; bye: " + bye + "\n");
  }
  if (json) fmt::print("]}}\n");
  return 0;
}

}  // namespace fabricprobe
