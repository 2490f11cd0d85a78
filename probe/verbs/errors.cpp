#include "probe/verbs/errors.hpp"

#include <sys/resource.h>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

std::string fix_for(int number) {
  rlimit locked{};
  ::getrlimit(RLIMIT_MEMLOCK, &locked);
  // With a limit of zero the kernel answers EPERM instead of ENOMEM.
  if ((number == ENOMEM && locked.rlim_cur != RLIM_INFINITY) || (number == EPERM && locked.rlim_cur == 0)) {
    return fmt::format(
        "; the memlock limit is {} KiB: set LimitMEMLOCK=infinity for the service, run 'ulimit -l "
        "unlimited', "
        "or give the container IPC_LOCK",
        locked.rlim_cur / kKiB);
  }
  if (number == EACCES || number == EPERM || number == ENOENT) {
    return "; give this user read and write access to /dev/infiniband";
  }
  return "";
}

}  // namespace

std::unexpected<Problem> verb_failed(std::string_view verb, const PortId& port, int number) {
  // What drivers answer when the firmware does not, or reports an error of its own.
  const bool in_the_nic = number == EIO || number == EREMOTEIO || number == ETIMEDOUT || number == ENXIO;
  return problem(in_the_nic ? Reason::nic_error : Reason::local_setup, "{} on {}: {}{}", verb,
                 to_string(port), errno_text(number), fix_for(number));
}

}  // namespace fabricprobe
