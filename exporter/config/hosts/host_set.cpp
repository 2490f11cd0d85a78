#include "exporter/config/hosts/host_set.hpp"

#include "exporter/config/hosts/hostlist.hpp"

namespace fabricprobe {

Result<void> HostSet::add(std::string_view hostlist) {
  auto hosts = expand_hostlist(hostlist);
  if (!hosts) return pass_on(hosts);
  mentions_ += hosts->size();
  if (mentions_ > kMaxMentions)
    return error("more than the limit of {} names, counting repeats", kMaxMentions);
  for (auto& host : *hosts) {
    if (seen_.insert(host).second) hosts_.push_back(std::move(host));
  }
  if (hosts_.size() > kMaxNodes) return error("more than the limit of {} nodes", kMaxNodes);
  return {};
}

}  // namespace fabricprobe
