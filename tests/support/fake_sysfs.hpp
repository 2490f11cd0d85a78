#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tests/support/temp_dir.hpp"

namespace fabricprobe {

// A folder of a made-up sysfs. Each change returns the folder, so that calls can be chained.
struct FakeFolder {
  std::filesystem::path path;

  FakeFolder operator/(const std::string& name) const { return {path / name}; }

  FakeFolder set(const std::string& name, std::string_view text) const {
    std::ofstream(make_room(name)) << text << '\n';
    return *this;
  }
  // The file opens, and each read of it fails, even for root.
  FakeFolder make_unreadable(const std::string& name) const {
    std::filesystem::create_directory(make_room(name));
    return *this;
  }
  FakeFolder link(const std::string& name, const FakeFolder& target) const {
    const auto file = make_room(name);
    std::filesystem::create_symlink(target.path.lexically_relative(file.parent_path()), file);
    return *this;
  }
  FakeFolder remove(const std::string& name) const {
    std::filesystem::remove_all(path / name);
    return *this;
  }

 private:
  std::filesystem::path make_room(const std::string& name) const {
    remove(name);
    std::filesystem::create_directories((path / name).parent_path());
    return path / name;
  }
};

struct FakeNicOptions {
  std::string pci_address;  // empty for a software device
  std::string link_layer = "InfiniBand";
  std::string rate = "400 Gb/sec (4X NDR)";
  std::string model = "MT_0000000838";
};

struct FakeNic {
  FakeFolder device;
  FakeFolder port;
  FakeFolder pci;  // both unset for a software device
  FakeFolder bridge;

  void set_gid(int index, std::string_view address, std::string_view type, std::string_view netdev) const {
    const auto slot = std::to_string(index);
    port.set("gids/" + slot, address)
        .set("gid_attrs/types/" + slot, type)
        .set("gid_attrs/ndevs/" + slot, netdev);
  }
  void take_down() const { port.set("state", "1: DOWN").set("phys_state", "2: Polling"); }
};

// A made-up /sys, laid out as the kernel does it, that lasts as long as the test.
class FakeSysfs {
 public:
  const std::filesystem::path& root() const { return folder_.path(); }
  FakeFolder netdev(const std::string& name) const { return {root() / "class/net" / name}; }

  // A device with one active port and no counters.
  FakeNic add_nic(const std::string& name, const FakeNicOptions& options = {}) const {
    const FakeFolder top{root()};
    FakeNic nic{.device = top / "devices/virtual/infiniband" / name};
    if (!options.pci_address.empty()) {
      nic.bridge = top / "devices" / ("bridge-to-" + options.pci_address);
      nic.pci = nic.bridge / options.pci_address;
      nic.device = (nic.pci / "infiniband" / name).link("device", nic.pci).set("board_id", options.model);
    }
    nic.device.set("node_type", "1: CA").set("node_guid", "0002:c903:0000:0001");
    nic.port = (nic.device / "ports/1")
                   .set("state", "4: ACTIVE")
                   .set("phys_state", "5: LinkUp")
                   .set("link_layer", options.link_layer)
                   .set("rate", options.rate);
    top.link("class/infiniband/" + name, nic.device);
    return nic;
  }

 private:
  TempDir folder_;
};

}  // namespace fabricprobe
