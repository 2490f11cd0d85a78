#include <gmock/gmock.h>

#include "exporter/config/hosts/hostlist.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/unit/membership/outcome.hpp"

namespace fabricprobe {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(HostFile, EveryFormatGivesTheSameHosts) {
  const TempDir dir;
  for (const auto* text : {
           "n1\nn2\nfd00::3\n",
           "\xEF\xBB\xBF# rack 1\r\n\r\n\tN1  # spare\r\nn2 \r\nFD00::3",
           "n1\rn2\rfd00::3\r",
           "n[1-2], [fd00::3]",
           "n1\nn1\nn2\nn1\nfd00::3\n",
           "n1 slots=8 max_slots=8\nalice@n2\tSLOTS = 8\nfd00::3 max-slots=2\n",
           "n1:8\nn2:8 ifhn=n2-ib binding=map=0,3\n[fd00::3]:8\n",
           "n[1-2]:8,fd00::3",
           R"([{"targets": ["n1:9100", "N2"], "labels": {"targets": "x", "rack": 1}},
               {"labels": null, "Targets": ["[fd00::3]:9100", "n1:9400"]}, {"targets": null}, {}])",
           "\xEF\xBB\xBF\r\n[ // all\r\n{\"targets\":[\" n1:1 \",\"n2:1\",\"fd00::3\"]}]",
       }) {
    EXPECT_EQ(outcome(read_host_file(dir.write("hosts", text))), "n1 n2 fd00::3") << text;
  }
}

TEST(HostFile, AnAddressInBracketsIsNotJson) {
  EXPECT_EQ(outcome(parse_host_file("[fd00::1]\n192.0.2.1 192.0.2.2", "f")), "fd00::1 192.0.2.1 192.0.2.2");
}

TEST(HostFile, ErrorsGiveFileLineAndCause) {
  const TextCases cases{
      {"", "f:1: the file lists no hosts"},
      {"# none\n\n", "f:1: the file lists no hosts"},
      {"[]", "f:1: the file lists no hosts"},
      {"n1\r\n\r\nn[2", "f:3: in hostlist 'n[2'"},
      {"n1\r\rn;2", "f:3: 'n;2' is not a host name"},
      {"n1 8", "f:1: '8' is not a host name"},
      {"n1:", "f:1: 'n1:' is not a host name"},
      {"alice@", "f:1: 'alice@' has no host name"},
      {"slots=8", "f:1: 'slots=8' does not start with a host name"},
      {"n1 slots=8n2 slots=8", "f:1: slots must be a number"},
      {"n1 ifhn=a n2", "f:1: unexpected text"},
      {"192.0.2.1\tn1 n1.example", "f:1: '192.0.2.1?n1 n1.example' looks like a line of /etc/hosts"},
      {"a[1-40000]\nb[1-40000]", "f:2: more than the limit of 65536 nodes"},
      {"[{\"targets\": [\r\"n1:1\",\r\"-n2:1\"\r]}]", "f:3: '-n2' is not a host name"},
      {"[{\"targets\": [\n\"n1:1\"", "f:2: not valid JSON: syntax error"},
      {"[{\"targets\": [1e999]}]", "f:1: not valid JSON"},
      {"[{\n\"target\": []}]", "f:2: unknown key 'target'"},
      {R"({"targets": ["n1"]})", "f:1: not Prometheus file_sd"},
      {R"(["n1"])", "f:1: not Prometheus file_sd"},
      {R"([{"targets": "n1"}])", "f:1: not Prometheus file_sd"},
      {R"([{"targets": [1]}])", "f:1: not Prometheus file_sd"},
      {R"([{"targets": [["n1"]]}])", "f:1: not Prometheus file_sd"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(outcome(parse_host_file(text, "f")), StartsWith(message)) << text;
  }
}

TEST(HostFile, RepeatsAreBounded) {
  std::string text;
  for (int i = 0; i < 1000; ++i) text += "n[1-4096]\n";
  EXPECT_THAT(outcome(parse_host_file(text, "f")), StartsWith("f:513: more than the limit of 2097152 names"));
}

TEST(HostFile, AMissingFileIsNamed) {
  const TempDir dir;
  EXPECT_THAT(outcome(read_host_file(dir.path() / "hosts")), HasSubstr("hosts: No such file"));
}

}  // namespace
}  // namespace fabricprobe
