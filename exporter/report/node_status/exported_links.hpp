#pragma once

#include "exporter/core/node/node.hpp"

namespace fabricprobe {

// Chooses the links that get series of their own. A series costs Prometheus for as long as it is kept, so
// what must be bounded is how many there are over time, not how many in one scrape.
class ExportedLinks {
 public:
  static constexpr size_t kAllPeersUpTo = 64;

  std::vector<LinkRow> rows(const Node& node, Time now);

 private:
  struct Sticky {
    LinkKey link;
    Time since;
    bool failing = true;
  };

  void admit_failing_links(const Node& node, Time now);

  std::vector<Sticky> sticky_;
};

}  // namespace fabricprobe
