#include <gmock/gmock.h>

#include "tests/unit/report/reporting_fixture.hpp"

namespace fabricprobe {
namespace {

using StatusPage = Reporting;

TEST_F(StatusPage, CellsTellPassFromLowFromFailing) {
  measure("n2", 0.975);
  measure("n3", 0.505);
  TestNode broken("n4", "");
  pull_cable(broken.scan().ports[0]);
  self.node.observe(self.plan(broken.scan()).front().result(), Role::initiator, self.now);
  EXPECT_THAT(get("/").body, testing::ContainsRegex("<td class=pass [^>]*>97%<td class=low [^>]*>50%"
                                                    "<td class=fail [^>]*blame: peer\">&times;"));
}

}  // namespace
}  // namespace fabricprobe
