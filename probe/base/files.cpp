#include "probe/base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "probe/base/descriptor.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {

Result<void> replace_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;  // the open below names the cause
  std::filesystem::create_directories(path.parent_path(), ignored);
  // The folder belongs to the service, and root writes here too: never through a name that is already there.
  std::string draft = path.string().append(kDraftEnding);
  const Descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() >= 0 && ::fchmod(file.get(), 0644) == 0 && write_and_sync(file, text) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const int cause = errno;
  ::unlink(draft.c_str());
  return error("cannot write {}: {}", path.string(), errno_text(cause));
}

}  // namespace fabricprobe
