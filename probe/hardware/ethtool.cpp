#include "probe/hardware/ethtool.hpp"

#include <net/if.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <linux/ethtool_netlink.h>
#include <linux/sockios.h>

#include <cstring>
#include <memory>

#include "probe/base/descriptor.hpp"

namespace fabricprobe {
namespace {

int take_fec_reply(nl_msg* reply, void* statistics) {
  auto* nest = nlmsg_find_attr(nlmsg_hdr(reply), GENL_HDRLEN, ETHTOOL_A_FEC_STATS);
  if (nest == nullptr) return NL_STOP;
  for (const auto& [type, name] : {std::pair(ETHTOOL_A_FEC_STAT_CORRECTED, "fec/corrected_blocks"),
                                   std::pair(ETHTOOL_A_FEC_STAT_UNCORR, "fec/uncorrectable_blocks"),
                                   std::pair(ETHTOOL_A_FEC_STAT_CORR_BITS, "fec/corrected_bits")}) {
    // Each is the total and then the lanes, or empty if the driver does not count it.
    const auto* values = nla_find(static_cast<nlattr*>(nla_data(nest)), nla_len(nest), type);
    if (uint64_t total = 0; nla_memcpy(&total, values, sizeof total) == sizeof total)
      static_cast<NetdevStatistics*>(statistics)->push_back({name, total});
  }
  return NL_STOP;
}

void add_fec_statistics(unsigned index, NetdevStatistics& statistics) {
  const std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket(nl_socket_alloc(), nl_socket_free);
  const std::unique_ptr<nl_msg, void (*)(nl_msg*)> request(nlmsg_alloc(), nlmsg_free);
  if (!socket || !request || genl_connect(socket.get()) < 0) return;
  const int family = genl_ctrl_resolve(socket.get(), ETHTOOL_GENL_NAME);
  if (family < 0) return;

  // These fail only for want of room, and a new message has a page.
  genlmsg_put(request.get(), NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, ETHTOOL_MSG_FEC_GET,
              ETHTOOL_GENL_VERSION);
  auto* header = nla_nest_start(request.get(), ETHTOOL_A_FEC_HEADER | NLA_F_NESTED);
  nla_put_u32(request.get(), ETHTOOL_A_HEADER_DEV_INDEX, index);
  nla_put_u32(request.get(), ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_STATS | ETHTOOL_FLAG_COMPACT_BITSETS);
  nla_nest_end(request.get(), header);

  nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, take_fec_reply, &statistics);
  if (nl_send_auto(socket.get(), request.get()) >= 0) nl_recvmsgs_default(socket.get());
}

// Memory for a request that ends in a list. The kernel fills in as many entries as the driver has by then,
// which is more than were asked for if queues have just been added. So a page that cannot be written follows
// the list, and such a request fails.
template <typename Request>
class ListRequest {
 public:
  explicit ListRequest(size_t list_bytes) {
    const auto usable = sizeof(Request) + list_bytes;
    size_ = usable + ::getpagesize();
    memory_ = ::mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ready_ = memory_ != MAP_FAILED && ::mprotect(memory_, usable, PROT_READ | PROT_WRITE) == 0;
  }
  ListRequest(const ListRequest&) = delete;
  ListRequest& operator=(const ListRequest&) = delete;
  ~ListRequest() {
    if (memory_ != MAP_FAILED) ::munmap(memory_, size_);
  }

  bool send(const Descriptor& socket, const std::string& netdev, const Request& head) {
    if (!ready_) return false;
    std::memcpy(memory_, &head, sizeof head);
    ifreq call{};
    netdev.copy(call.ifr_name, sizeof call.ifr_name - 1);
    call.ifr_data = static_cast<char*>(memory_);
    return ::ioctl(socket.get(), SIOCETHTOOL, &call) == 0;
  }
  const Request* operator->() const { return static_cast<const Request*>(memory_); }

 private:
  void* memory_;
  size_t size_;
  bool ready_;
};

// Netlink has no request for a driver's own statistics.
void add_driver_statistics(const std::string& netdev, NetdevStatistics& statistics) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ListRequest<ethtool_sset_info> sizes(sizeof(uint32_t));
  if (!sizes.send(socket, netdev, {.cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1U << ETH_SS_STATS}) ||
      sizes->sset_mask == 0)
    return;
  const uint32_t count = sizes->data[0];
  ListRequest<ethtool_gstrings> names(size_t{count} * ETH_GSTRING_LEN);
  ListRequest<ethtool_stats> values(count * sizeof(uint64_t));
  if (!names.send(socket, netdev, {.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS, .len = count}) ||
      !values.send(socket, netdev, {.cmd = ETHTOOL_GSTATS, .n_stats = count}) || names->len != count ||
      values->n_stats != count)
    return;
  for (size_t i = 0; i < count; ++i) {
    const auto* name = reinterpret_cast<const char*>(&names->data[i * ETH_GSTRING_LEN]);
    statistics.push_back({{name, ::strnlen(name, ETH_GSTRING_LEN)}, values->data[i]});
  }
}

}  // namespace

NetdevStatistics read_netdev_statistics(const std::string& netdev, unsigned index) {
  NetdevStatistics statistics;
  if (index == 0 || ::if_nametoindex(netdev.c_str()) != index) return statistics;
  add_fec_statistics(index, statistics);
  add_driver_statistics(netdev, statistics);
  return statistics;
}

}  // namespace fabricprobe
