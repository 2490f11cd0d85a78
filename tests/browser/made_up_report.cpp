// Prints a report of made-up findings, for the browser tests and for looking at a change of layout.

#include <iostream>

#include "exporter/report/check_report/present.hpp"
#include "probe/base/text.hpp"
#include "tests/unit/present/made_up.hpp"

int main(int argc, char** argv) {
  using namespace fabricprobe;
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const auto format = words.size() == 4 ? from_name<ReportFormat>(words[0]) : std::nullopt;
  if (!format) {
    std::cerr
        << "usage: made_up_report table|json|csv|html troubled|hostile|suspects|latency|quick HOSTS RAILS\n";
    return 2;
  }
  made_up::Shape shape{.hosts = parse_number<uint32_t>(words[2]).value(),
                       .rails = parse_number<uint8_t>(words[3]).value(),
                       .kinds = {std::nullopt},
                       .quick = words[1] == "quick"};
  if (words[1] != "latency") {
    shape.kinds = {TransferKind{Operation::write}, TransferKind{Operation::read},
                   TransferKind{Operation::send}};
  }
  auto results = words[1] == "hostile" ? made_up::hostile(shape) : made_up::troubled(shape);
  for (uint32_t host = 4; words[1] == "suspects" && host + 1 < shape.hosts; ++host)
    made_up::slow_sender(results, host, 1);
  present(results, {.format = *format}, std::cout);
}
