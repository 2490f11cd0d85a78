#pragma once

#include <gmock/gmock.h>

#include <ostream>

#include "probe/hardware/sysfs.hpp"
#include "tests/support/fake_sysfs.hpp"

namespace fabricprobe {

inline void PrintTo(const Rate& rate, std::ostream* out) { *out << to_string(rate); }

inline Address address_of(std::string_view text) { return parse_address(text).value(); }

class FakeNode : public testing::Test {
 protected:
  FakeNic add_infiniband() const { return fake.add_nic("nic0", {.pci_address = "0000:18:00.0"}); }
  FakeNic add_roce() const {
    return fake.add_nic(
        "nic0", {.pci_address = "0000:18:00.0", .link_layer = "Ethernet", .rate = "200 Gb/sec (4X HDR)"});
  }
  Port describe() { return sysfs.describe({"nic0", 1}); }

  FakeSysfs fake;
  Sysfs sysfs{fake.root()};
};

}  // namespace fabricprobe
