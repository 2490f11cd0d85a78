#include "probe/measure/trace.hpp"

#include <infiniband/verbs.h>
#include <linux/errqueue.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <bit>
#include <cstring>
#include <thread>

#include "probe/base/descriptor.hpp"
#include "probe/verbs/address.hpp"
#include "probe/verbs/socket_address.hpp"

namespace fabricprobe {
namespace {

constexpr uint16_t kRocePort = 4791;
// Nothing listens on traceroute's port, so the far host refuses the packet, and its NIC takes no notice.
constexpr uint16_t kClosedPort = 33434;
// IPV6_FLOWINFO_SEND. The header that has it cannot be included beside netinet/in.h.
constexpr int kSendFlowLabel = 33;
constexpr Duration kHopPatience = 200ms;
// Linux answers one host once a second.
constexpr Duration kIcmpRefill = 1s;
constexpr Duration kLongestSearch = 1s;
constexpr size_t kMostLabelsSearched = 2048;

struct Icmp {
  std::string from;
  bool expired = false;  // else the packet was refused
  int hops_left = 0;     // of the answer itself
};

// The two IP versions differ only in these numbers.
struct IpVersion {
  int family, level, hop_limit, traffic_class, keep_errors, tell_hop_limit, hop_limit_told;
};
constexpr IpVersion kIpv4{AF_INET, IPPROTO_IP, IP_TTL, IP_TOS, IP_RECVERR, IP_RECVTTL, IP_TTL};
constexpr IpVersion kIpv6{AF_INET6,     IPPROTO_IPV6,      IPV6_UNICAST_HOPS, IPV6_TCLASS,
                          IPV6_RECVERR, IPV6_RECVHOPLIMIT, IPV6_HOPLIMIT};

// One empty datagram, and the ICMP answer to it. Its socket lives until then.
class Datagram {
 public:
  Datagram(const TraceOrder& order, uint32_t flow_label, uint16_t port, size_t hop_limit)
      : ip_(is_ipv4(order.to) ? kIpv4 : kIpv6), socket_(::socket(ip_.family, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
    set(SOL_SOCKET, SO_REUSEADDR, 1);
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_BINDTODEVICE, order.from.netdev.data(),
                 order.from.netdev.size());
    set(ip_.level, ip_.traffic_class, order.traffic_class);
    set(ip_.level, ip_.keep_errors, 1);
    set(ip_.level, ip_.tell_hop_limit, 1);
    if (ip_.family == AF_INET6) set(IPPROTO_IPV6, kSendFlowLabel, 1);
    const auto from = SocketAddress::of(order.from.address, ibv_flow_label_to_udp_sport(flow_label));
    const auto to = SocketAddress::of(order.to, port, flow_label);
    sent_ = set(ip_.level, ip_.hop_limit, static_cast<int>(hop_limit)) &&
            ::bind(socket_.get(), &from.any, sizeof from) == 0 &&
            ::sendto(socket_.get(), "", 0, MSG_DONTWAIT, &to.any, sizeof to) == 0;
  }

  std::optional<Icmp> answer() const {
    alignas(cmsghdr) std::array<char, 256> notes{};
    msghdr message{.msg_control = notes.data(), .msg_controllen = notes.size()};
    if (!sent_ || !becomes_readable(socket_.get(), deadline_ - Clock::now()) ||
        ::recvmsg(socket_.get(), &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0)
      return std::nullopt;
    Icmp icmp;
    for (auto* note = CMSG_FIRSTHDR(&message); note != nullptr; note = CMSG_NXTHDR(&message, note)) {
      if (note->cmsg_type == ip_.hop_limit_told) std::memcpy(&icmp.hops_left, CMSG_DATA(note), sizeof(int));
      if (note->cmsg_type != ip_.keep_errors) continue;
      sock_extended_err error{};
      SocketAddress sender{};
      std::memcpy(&error, CMSG_DATA(note), sizeof error);
      std::memcpy(&sender, CMSG_DATA(note) + sizeof error, sizeof sender);
      icmp.from = to_string(sender.address());
      icmp.expired = error.ee_type == (ip_.family == AF_INET ? 11 : 3);
    }
    return icmp;
  }

  std::string router() const {
    const auto icmp = answer();
    return icmp && icmp->expired ? icmp->from : "";
  }

 private:
  bool set(int level, int option, int value) const {
    return ::setsockopt(socket_.get(), level, option, &value, sizeof value) == 0;
  }

  IpVersion ip_;
  Descriptor socket_;
  bool sent_ = false;
  Time deadline_ = Clock::now() + kHopPatience;
};

// Each router on the way back takes one from the refusal's hop limit, which began at a power of two.
std::optional<size_t> count_routers(const TraceOrder& order) {
  // Each try takes another route, in case one is dead.
  for (uint16_t port = kClosedPort; port < kClosedPort + 4; ++port) {
    const auto icmp = Datagram(order, order.flow_label, port, 64).answer();
    if (!icmp || icmp->from != to_string(order.to)) continue;
    const auto left = static_cast<size_t>(icmp->hops_left);
    return std::min<size_t>(std::bit_ceil(left), 255) - left;
  }
  return std::nullopt;
}

// One label at a time at first: with few paths, each router would be asked several times for nothing.
Trace search(const TraceOrder& order, size_t routers) {
  const auto& plan = order.plan;
  Trace found{order.flow_label, Hops(routers)};
  if (plan.hop == 0 || plan.hop >= routers) return found;
  const auto limit = Clock::now() + kLongestSearch;
  for (size_t tried = 0; tried < kMostLabelsSearched && Clock::now() < limit;) {
    std::vector<std::pair<uint32_t, Datagram>> batch;
    for (const auto size = std::clamp<size_t>(tried / 4, 1, 64); batch.size() < size; ++tried) {
      const auto label = flow_label_from(order.flow_label - 1 + tried);
      batch.emplace_back(label, Datagram(order, label, kRocePort, plan.hop + 1));
    }
    for (const auto& [label, datagram] : batch) {
      found.flow_label = label;
      found.hops[plan.hop] = datagram.router();
      if (found.hops[plan.hop] == plan.address) return found;
    }
  }
  return found;
}

// In turn, since the kernel gives an answer to only one of the sockets that share a port.
void ask_silent_hops(const TraceOrder& order, Trace& trace) {
  for (size_t hop = 0; hop < trace.hops.size(); ++hop) {
    if (trace.hops[hop].empty())
      trace.hops[hop] = Datagram(order, trace.flow_label, kRocePort, hop + 1).router();
  }
}

}  // namespace

Attempt<Trace> trace_route(const TraceOrder& order) {
  if (order.from.type != GidType::roce_v2 || is_ipv4(order.from.address) != is_ipv4(order.to))
    return problem(Reason::unsupported, "only RoCE v2 within one IP version has a route to trace");
  const auto routers = count_routers(order);
  if (!routers || *routers > kMostHops) {
    return problem(Reason::unsupported, "{} does not refuse UDP port {} with ICMP, which tells how far it is",
                   to_string(order.to), kClosedPort);
  }
  auto trace = search(order, *routers);
  const auto began = Clock::now();
  ask_silent_hops(order, trace);
  if (order.plan.asks_twice && std::ranges::any_of(trace.hops, &std::string::empty)) {
    std::this_thread::sleep_until(began + kIcmpRefill);
    ask_silent_hops(order, trace);
  }
  return trace;
}

}  // namespace fabricprobe
