#pragma once

#include <cerrno>
#include <string_view>

#include "probe/base/reason.hpp"
#include "probe/hardware/port.hpp"
#include "probe/verbs/handles.hpp"

namespace fabricprobe {

// A verb that fails on this node is its NIC or its set-up, not a bad link. Names the fix where it is known.
std::unexpected<Problem> verb_failed(std::string_view verb, const PortId& port, int number);

// One helper for each of the three ways in which verbs report an error.
template <typename T>
Attempt<Handle<T>> created(T* object, std::string_view verb, const PortId& port) {
  if (object == nullptr) return verb_failed(verb, port, errno);
  return Handle<T>(object);
}

inline Attempt<void> zero_or_errno(int status, std::string_view verb, const PortId& port) {
  if (status != 0) return verb_failed(verb, port, status > 0 ? status : errno);
  return {};
}

inline Attempt<size_t> count_or_negative(ssize_t status, std::string_view verb, const PortId& port) {
  if (status < 0) return verb_failed(verb, port, static_cast<int>(-status));
  return static_cast<size_t>(status);
}

}  // namespace fabricprobe
