#include "exporter/check/launch.hpp"

#include <fmt/format.h>
#include <link.h>
#include <sys/utsname.h>

#include <algorithm>

#include "exporter/report/node_status/overview.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// The C library belongs to its loader, and the RDMA libraries to the host's drivers.
bool belongs_to_the_host(const std::string& file) {
  constexpr auto kPrefixes = names("ld-", "libc.", "libm.", "libdl.", "libpthread.", "librt.", "libibverbs",
                                   "librdmacm", "libnl-3", "libnl-route");
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name.front())) &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

// One line, so that it gets through csh too. Both it and the agent delete the copy, as either may be killed.
std::string copying_script(const std::vector<std::filesystem::path>& files) {
  utsname here{};
  ::uname(&here);
  std::string script = fmt::format(
      R"sh([ "$(uname -m)" = {0} ] || {{ echo "this program is for {0} and the host is $(uname -m): install fabricprobe {1} there" >&2; exit 1; }}; )sh",
      std::string_view(here.machine), version());
  script += fmt::format(
      R"(d=$(mktemp -d "${{TMPDIR:-/tmp}}/fabricprobe.XXXXXX") || exit; trap 'rm -rf "$d"' EXIT; trap exit HUP INT TERM PIPE; )"
      R"(get() {{ echo "{}send $1"; head -c "$2" >"$d/$3" || exit; }}; )",
      kAgentMark);
  const auto get = [&](size_t i) {
    return fmt::format("get {} {} {}; ", i, std::filesystem::file_size(files[i]),
                       shell_quoted(i == 0 ? "fabricprobe" : files[i].filename().string()));
  };
  script += get(0) + R"(chmod 700 "$d/fabricprobe"; "$d/fabricprobe" --version >/dev/null 2>&1 || { )";
  for (size_t i = 1; i < files.size(); ++i) script += get(i);
  return script +
         R"(export LD_LIBRARY_PATH="$d${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; }; "$d/fabricprobe" agent --temporary)";
}

}  // namespace

std::string shell_quoted(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

std::vector<std::filesystem::path> program_files() {
  std::vector files{std::filesystem::read_symlink("/proc/self/exe")};
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* list) {
        const std::filesystem::path file = library->dlpi_name;
        if (file.is_absolute() && !belongs_to_the_host(file.filename()))
          static_cast<decltype(files)*>(list)->push_back(file);
        return 0;
      },
      &files);
  return files;
}

Result<std::vector<std::string>> launch_arguments(const Launch& launch, const std::string& host,
                                                  const std::vector<std::filesystem::path>& files) {
  std::string script;
  for (const auto& setting : launch.environment) {
    const auto equals = setting.find('=');
    if (equals == std::string::npos || !is_variable_name(setting.substr(0, equals))) {
      return error("--env takes NAME=VALUE, not '{}'", printable(setting));
    }
    script += fmt::format("export {}; ", shell_quoted(setting));
  }
  if (!launch.remote_path.empty() || launch.command.empty()) {
    script += fmt::format("exec {} agent", shell_quoted(launch.remote_path.empty() ? files.front().string()
                                                                                   : launch.remote_path));
  } else {
    if (!launch.always_copy) {
      script += fmt::format(
          R"sh(for p in {} fabricprobe; do [ "$("$p" --version 2>/dev/null)" = {} ] && exec "$p" agent; done; )sh",
          shell_quoted(files.front().string()), shell_quoted(version_line()));
    }
    script += copying_script(files);
  }

  auto arguments = launch.command;
  for (auto& word : arguments) {
    constexpr std::string_view kPlace = "{host}";
    if (const auto at = word.find(kPlace); at != std::string::npos) word.replace(at, kPlace.size(), host);
  }
  arguments.insert(arguments.end(), {"sh", "-c", launch.through_shell ? shell_quoted(script) : script});
  return arguments;
}

}  // namespace fabricprobe
