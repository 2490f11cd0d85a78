#include "exporter/host/ports/interfaces.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>

#include "probe/base/descriptor.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kIpv4Offset = 12;

// IPv4's `filler` is the mapping prefix for an address, and all ones for a mask.
std::optional<Address> address_in(const sockaddr* socket,
                                  Address filler = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}) {
  if (socket != nullptr && socket->sa_family == AF_INET) {
    std::memcpy(&filler[kIpv4Offset], &reinterpret_cast<const sockaddr_in*>(socket)->sin_addr,
                sizeof(in_addr));
    return filler;
  }
  if (socket != nullptr && socket->sa_family == AF_INET6) {
    return std::bit_cast<Address>(reinterpret_cast<const sockaddr_in6*>(socket)->sin6_addr);
  }
  return std::nullopt;
}

using AddressList = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

Result<AddressList> look_up(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_DGRAM};
  addrinfo* list = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), "9", &hints, &list); status != 0) {
    return error("cannot resolve {}: {}", host, ::gai_strerror(status));
  }
  return AddressList(list, ::freeaddrinfo);
}

}  // namespace

std::string default_route_netdev() {
  // Columns of the kernel's tables. A default route has a prefix of no bits, and one that rejects has no
  // interface but lo.
  struct Table {
    const char* file;
    size_t netdev, prefix, metric;
    int base;
  };
  for (const auto& table :
       {Table{"/proc/net/route", 0, 7, 6, 10}, Table{"/proc/net/ipv6_route", 9, 1, 5, 16}}) {
    std::multimap<uint32_t, std::string> by_metric;
    std::ifstream file(table.file);
    for (std::string line; std::getline(file, line);) {
      const auto columns = split(line, kBlanks);
      if (columns.size() >= 10 && parse_number<uint32_t>(columns[table.prefix], 16) == 0U &&
          columns[table.netdev] != "lo")
        by_metric.emplace(parse_number<uint32_t>(columns[table.metric], table.base).value_or(0),
                          columns[table.netdev]);
    }
    if (by_metric.empty()) continue;
    // Where each rail has a default route, none of them marks a front end.
    return by_metric.size() > 2 ? "" : printable(by_metric.begin()->second);
  }
  return {};
}

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
  Address ones{};
  ones.fill(0xff);
  std::vector<Interface> interfaces;
  for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto address = address_in(entry->ifa_addr);
    if (!address || (entry->ifa_flags & IFF_UP) == 0) continue;
    Interface interface{printable(entry->ifa_name), *address, 0, (entry->ifa_flags & IFF_LOOPBACK) != 0};
    for (const uint8_t byte : address_in(entry->ifa_netmask, ones).value_or(ones))
      interface.prefix_bits += std::popcount(byte);
    interfaces.push_back(std::move(interface));
  }
  return interfaces;
}

std::vector<std::string> host_addresses() {
  std::vector<std::string> addresses;
  for (const auto& interface : list_interfaces()) {
    if (!interface.loopback) addresses.push_back(to_string(interface.address));
  }
  return addresses;
}

std::optional<Address> source_address_for(const Address& destination) {
  const auto target = look_up(to_string(destination), AI_NUMERICHOST);
  if (!target) return std::nullopt;
  const Descriptor socket(::socket((*target)->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* source = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  const bool routed = ::connect(socket.get(), (*target)->ai_addr, (*target)->ai_addrlen) == 0 &&
                      ::getsockname(socket.get(), source, &size) == 0;
  return routed ? address_in(source) : std::nullopt;
}

Result<std::vector<Address>> resolve(const std::string& host) {
  return look_up(host, 0).transform([](const AddressList& list) {
    std::vector<Address> addresses;
    for (const auto* entry = list.get(); entry != nullptr; entry = entry->ai_next) {
      if (const auto address = address_in(entry->ai_addr)) addresses.push_back(*address);
    }
    return addresses;
  });
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return lower(printable(name.data()));
}

std::string every_address() {
  const Descriptor socket(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return socket.get() < 0 ? "0.0.0.0" : "::";
}

}  // namespace fabricprobe
