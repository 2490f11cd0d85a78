#include <ctime>
#include <restinio/utils/percent_encoding.hpp>

#include "exporter/cli/commands/commands.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// A job can leave no chance for a reading until it has ended.
constexpr Duration kTimeAfterJob = 5min;

// In local time, as Slurm prints it, or as a time before now.
Result<WallTime> parse_moment(const std::string& text) {
  std::tm parts{.tm_isdst = -1};
  if (const char* end = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts); end != nullptr && *end == '\0')
    return std::chrono::system_clock::from_time_t(std::mktime(&parts));
  if (const auto ago = parse_duration(text)) return std::chrono::system_clock::now() - *ago;
  return error("'{}' is neither a time such as 2027-01-09T14:30:00 nor a time ago such as 2h",
               printable(text));
}

}  // namespace

Result<int> show_post_mortem_link(const ConfigSource& source, const PostMortem& job) {
  const auto hosts = source.read().and_then(find_peers);
  const auto from = parse_moment(job.from);
  const auto to = job.to.empty() ? std::chrono::system_clock::now() : parse_moment(job.to);
  if (!hosts) return pass_on(hosts);
  if (!from || !to) return pass_on(from ? to : from);
  if (hosts->empty() || *from >= *to)
    return error("name the job's nodes, and a --from that lies before --to");
  auto link = fmt::format("{}/d/fabricprobe-job?from={}&to={}",
                          job.grafana.substr(0, job.grafana.find_last_not_of('/') + 1),
                          from->time_since_epoch() / 1ms, (*to + kTimeAfterJob).time_since_epoch() / 1ms);
  if (!job.cluster.empty()) link += "&var-job=" + restinio::utils::escape_percent_encoding(job.cluster);
  for (const auto& host : *hosts) link += "&var-node=" + host;
  fmt::print("{}\n", link);
  return 0;
}

}  // namespace fabricprobe
