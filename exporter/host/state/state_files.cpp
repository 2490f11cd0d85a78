#include "exporter/host/state/state_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/core/messages/fault_json.hpp"
#include "probe/base/files.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

FABRICPROBE_JSON(Pause, until, reason)
FABRICPROBE_JSON(KnownPort, id, pci_address, rail, was_active, peers_have_it, reached, twin)

namespace {

constexpr int kPauseFormat = 1;
constexpr int kFaultsFormat = 2;
constexpr const char* kSecondCopy = "faults-copy.json";
// An empty file, for which even a full disk has room. It stands from the start of a write until that has
// succeeded.
constexpr const char* kUnsavedMark = "unsaved";

constexpr EnumMap<PauseSource, std::string_view> kPauseFiles{{"pause.json", "remote-pause.json"}};

template <typename T>
Result<T> read_state(const std::filesystem::path& path, int newest_format, auto read) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return T();
  const auto text = read_text_file(path, kMiB);
  if (!text) return pass_on(text);
  try {
    const auto json = parse_untrusted(*text, std::is_same_v<T, StoredState> ? "" : "reason");
    if (json.at("format") > newest_format) return error("{}: written by a newer fabricprobe", path.string());
    return read(json);
  } catch (const std::exception& bad) {
    return error("{}: damaged ({}); delete it", path.string(), printable(bad.what()));
  }
}

Result<void> write_state(const std::filesystem::path& path, const Json& json) {
  return replace_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

// Format 1 knew only the ports that had a fault, and told of them in the faults.
void take_ports_from_faults(const Json& faults, StoredState& state) {
  for (const auto& fault : faults) {
    KnownPort port{.was_active = !fault.value("never_active", false)};
    read_field(fault, "port", port.id);
    read_field(fault, "pci_address", port.pci_address);
    read_field(fault, "rail", port.rail);
    if (port.id.device.empty() || std::ranges::contains(state.ports, port.id, &KnownPort::id)) continue;
    read_field(fault, "ports_of_node", state.port_count);
    state.ports.push_back(std::move(port));
  }
}

Result<StoredState> read_faults_file(const std::filesystem::path& path, const Now& now) {
  return read_state<StoredState>(path, kFaultsFormat, [&](const Json& json) {
    StoredState state{.faults = undated(json.at("faults").get<std::vector<DatedFault>>(), now)};
    require(!std::ranges::contains(state.faults, Reason::other, &Fault::reason), "reason");
    if (json.at("format") == 1) {
      take_ports_from_faults(json.at("faults"), state);
    } else {
      json.at("ports").get_to(state.ports);
      state.port_count = state.ports.size();
      read_field(json, "in_doubt", state.in_doubt);
    }
    return state;
  });
}

}  // namespace

Result<std::optional<Pause>> read_pause(const std::filesystem::path& state_dir, PauseSource source) {
  return read_state<std::optional<Pause>>(
      state_dir / kPauseFiles[source], kPauseFormat,
      [](const Json& json) { return json.at("pause").get<std::optional<Pause>>(); });
}

Result<void> write_pause(const std::filesystem::path& state_dir, const std::optional<Pause>& pause,
                         PauseSource source) {
  return write_state(state_dir / kPauseFiles[source], {{"format", kPauseFormat}, {"pause", pause}});
}

Result<StoredState> read_faults(const std::filesystem::path& state_dir, const Now& now) {
  auto state = read_faults_file(faults_file(state_dir), now);
  if (!state && is_present(state_dir / kSecondCopy)) {
    if (auto copy = read_faults_file(state_dir / kSecondCopy, now)) state = std::move(copy);
  }
  if (state) state->in_doubt |= is_present(state_dir / kUnsavedMark);
  return state;
}

Result<void> write_faults(const std::filesystem::path& state_dir, const StoredState& state, const Now& now) {
  const Json json{{"format", kFaultsFormat},
                  {"faults", dated(state.faults, now)},
                  {"ports", state.ports},
                  {"in_doubt", state.in_doubt}};
  const auto mark = state_dir / kUnsavedMark;
  ::mknod(mark.c_str(), S_IFREG | 0644, 0);
  return write_state(faults_file(state_dir), json)
      .and_then([&] { return write_state(state_dir / kSecondCopy, json); })
      .transform([&] { ::unlink(mark.c_str()); });
}

void remove_drafts(const std::filesystem::path& state_dir) {
  for (const auto& name : list_folder(state_dir)) {
    const std::filesystem::path path = name;
    const bool is_ours = path.stem() == faults_file({}) || path.stem() == kSecondCopy ||
                         std::ranges::contains(kPauseFiles.items, path.stem().native());
    // mkstemp's six letters, but not an operator's "backup".
    if (is_ours && path.extension().native().size() == kDraftEnding.size() && path.extension() != ".backup")
      ::unlink((state_dir / name).c_str());
  }
}

}  // namespace fabricprobe
