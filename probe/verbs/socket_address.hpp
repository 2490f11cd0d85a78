#pragma once

#include <netinet/in.h>

#include <bit>
#include <cstring>

#include "probe/hardware/gid.hpp"

namespace fabricprobe {

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;

  static SocketAddress of(const Address& address, uint16_t port, uint32_t flow_label = 0) {
    SocketAddress result{};
    if (is_ipv4(address)) {
      result.v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
      std::memcpy(&result.v4.sin_addr, &address[12], sizeof(in_addr));
    } else {
      result.v6 = {AF_INET6, htons(port), htonl(flow_label), std::bit_cast<in6_addr>(address)};
    }
    return result;
  }

  Address address() const {
    if (any.sa_family == AF_INET6) return std::bit_cast<Address>(v6.sin6_addr);
    Address mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    std::memcpy(&mapped[12], &v4.sin_addr, sizeof(in_addr));
    return mapped;
  }
};

}  // namespace fabricprobe
