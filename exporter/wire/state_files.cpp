#include "exporter/wire/state_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/wire/json_types.hpp"
#include "probe/base/descriptor.hpp"

namespace fabricprobe {

FABRICPROBE_JSON(Pause, until, reason)
FABRICPROBE_JSON(Evidence, measured, expected, peers, flow_labels, detail)
FABRICPROBE_JSON(Fault, port, rail, pci_address, never_active, ports_of_node, reason, direction, transfer,
                 evidence)

namespace {

constexpr int kStateFormat = 1;

template <typename T>
Result<T> read_state(const std::filesystem::path& path, auto read) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return T();
  const auto text = read_text_file(path, kMiB);
  if (!text) return pass_on(text);
  try {
    const auto json = parse_untrusted(*text);
    if (json.at("format") != kStateFormat) return error("{}: written by a newer fabricprobe", path.string());
    return read(json);
  } catch (const std::exception& bad) {
    return error("{}: damaged ({}); delete it", path.string(), printable(bad.what()));
  }
}

Result<void> write_state(const std::filesystem::path& path, Json json) {
  json["format"] = kStateFormat;
  const auto text = json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  std::error_code ignored;  // the open below names the cause
  std::filesystem::create_directories(path.parent_path(), ignored);
  // The folder belongs to the service, and root writes here too: never through a name that is already there.
  std::string draft = path.string() + ".XXXXXX";
  const Descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() >= 0 && ::fchmod(file.get(), 0644) == 0 && write_and_sync(file, text) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const int cause = errno;
  ::unlink(draft.c_str());
  return error("cannot write {}: {}", path.string(), errno_text(cause));
}

}  // namespace

Result<std::optional<Pause>> read_pause(const std::filesystem::path& state_dir) {
  return read_state<std::optional<Pause>>(state_dir / "pause.json", [](const Json& json) {
    return json.at("pause").get<std::optional<Pause>>();
  });
}

Result<void> write_pause(const std::filesystem::path& state_dir, const std::optional<Pause>& pause) {
  return write_state(state_dir / "pause.json", {{"pause", pause}});
}

Result<std::vector<Fault>> read_faults(const std::filesystem::path& state_dir, const Now& now) {
  return read_state<std::vector<Fault>>(state_dir / "faults.json", [&](const Json& json) {
    std::vector<Fault> faults;
    for (const auto& entry : json.at("faults")) {
      faults.emplace_back(entry.get<Fault>()).since =
          now.steady + (entry.at("since").get<WallTime>() - now.wall);
    }
    return faults;
  });
}

Result<void> write_faults(const std::filesystem::path& state_dir, const std::vector<Fault>& faults,
                          const Now& now) {
  auto entries = Json::array();
  for (const auto& fault : faults) entries.emplace_back(fault)["since"] = now.to_wall(fault.since);
  return write_state(state_dir / "faults.json", {{"faults", entries}});
}

}  // namespace fabricprobe
