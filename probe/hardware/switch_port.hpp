#pragma once

#include <cstdint>
#include <string>

namespace fabricprobe {

// The far end of a host's cable. Switches announce these names, so they are untrusted text.
struct SwitchPort {
  std::string name;
  std::string port;
  std::string id;  // the switch's GUID or chassis id, if it told that

  bool operator==(const SwitchPort&) const = default;
};

inline std::string to_string(const SwitchPort& end) { return end.name + " port " + end.port; }

// Stands for a switch in tables, and is equal on all nodes. Never 0.
uint32_t switch_number(const SwitchPort& end);

// These compare what a plan says with what a switch says, and forgive what is only spelling.
bool is_same_switch(const SwitchPort& planned, const SwitchPort& seen);
bool may_be_same_port(const SwitchPort& planned, const SwitchPort& seen);

}  // namespace fabricprobe
