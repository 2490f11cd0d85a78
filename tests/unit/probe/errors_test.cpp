#include "probe/verbs/errors.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "probe/measure/work.hpp"
#include "tests/support/printing.hpp"

namespace fabricprobe {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Problem failure_under_memlock(rlim_t limit, int number) {
  rlimit before{};
  ::getrlimit(RLIMIT_MEMLOCK, &before);
  const rlimit lowered{limit, before.rlim_max};
  EXPECT_EQ(::setrlimit(RLIMIT_MEMLOCK, &lowered), 0);
  auto problem = verb_failed("ibv_reg_mr", {"mlx5_3", 2}, number).error();
  ::setrlimit(RLIMIT_MEMLOCK, &before);
  return problem;
}

TEST(VerbFailed, LowMemlockIsLocalSetupAndNamesTheFix) {
  const auto problem = failure_under_memlock(64 * kKiB, ENOMEM);
  EXPECT_EQ(problem.reason, Reason::local_setup);
  EXPECT_THAT(problem.detail, AllOf(HasSubstr("ibv_reg_mr on mlx5_3:2"), HasSubstr("memlock limit is 64 KiB"),
                                    HasSubstr("LimitMEMLOCK=infinity")));
}

TEST(VerbFailed, PermissionErrorIsMemlockOnlyAtALimitOfZero) {
  EXPECT_THAT(failure_under_memlock(0, EPERM).detail, HasSubstr("memlock"));
  EXPECT_THAT(failure_under_memlock(64 * kKiB, EPERM).detail,
              AllOf(HasSubstr("/dev/infiniband"), Not(HasSubstr("memlock"))));
}

TEST(VerbFailed, OtherErrorsSuggestNoFix) {
  EXPECT_THAT(failure_under_memlock(64 * kKiB, EINVAL).detail, Not(HasSubstr(";")));
}

TEST(VerbFailed, EachReturnConventionGivesTheRightErrno) {
  const PortId port{"mlx5_0", 1};
  const auto expected = verb_failed("verb", port, EINVAL).error().detail;
  errno = EIO;
  EXPECT_EQ(zero_or_errno(EINVAL, "verb", port).error().detail, expected);
  EXPECT_EQ(count_or_negative(-EINVAL, "verb", port).error().detail, expected);
  errno = EINVAL;
  EXPECT_EQ(zero_or_errno(-1, "verb", port).error().detail, expected);
  errno = EINVAL;
  EXPECT_EQ(created<ibv_pd>(nullptr, "verb", port).error().detail, expected);
  EXPECT_TRUE(zero_or_errno(0, "verb", port));
  EXPECT_EQ(count_or_negative(3, "verb", port).value_or(0), 3);
}

TEST(CompletionProblem, TellsSilenceFromAnErrorAndGivesTheStatus) {
  EXPECT_EQ(completion_problem({.status = IBV_WC_RETRY_EXC_ERR}).reason, Reason::timeout);
  const auto problem = completion_problem({.status = IBV_WC_LOC_PROT_ERR, .vendor_err = 0x51});
  EXPECT_EQ(problem.reason, Reason::transfer_error);
  EXPECT_THAT(problem.detail, AllOf(HasSubstr("status 4"), HasSubstr("0x51")));
}

}  // namespace
}  // namespace fabricprobe
