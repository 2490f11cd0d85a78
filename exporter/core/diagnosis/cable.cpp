#include "exporter/core/diagnosis/cable.hpp"

namespace fabricprobe {

Cable Cable::between(std::string from, std::string to, bool numbered, bool exact,
                     const SwitchAddresses& names) {
  Cable cable{.from = std::move(from), .to = std::move(to)};
  const auto near = names.find(cable.from);
  const auto far = names.find(cable.to);
  if (near) cable.from_name = near->here.name;
  if (far) cable.to_name = far->here.name;
  const bool has_ports = far && !far->here.port.empty();
  numbered = (numbered || has_ports) && !cable.to.empty();
  cable.exact = exact && numbered;
  if (has_ports) {
    cable.from_name = cable.exact ? to_string(far->there) : far->there.name;
    if (cable.exact) cable.to_name = to_string(far->here);
  }
  cable.id = numbered ? cable.to : fmt::format("{}>{}", near ? near->here.name : cable.from, cable.to);
  return cable;
}

std::string describe(const Cable& cable) {
  const auto end = [](const std::string& name, const std::string& address) {
    return !name.empty() ? name : address.empty() ? "a switch that does not answer" : address;
  };
  const auto from = end(cable.from_name, cable.from);
  const auto to = end(cable.to_name, cable.to);
  return cable.exact ? fmt::format("the cable from {} to {}", from, to)
                     : fmt::format("one of the links between {0} and {1}, towards {1}", from, to);
}

}  // namespace fabricprobe
