#pragma once

#include <map>
#include <set>
#include <span>

#include "exporter/core/verdict/usual.hpp"
#include "exporter/core/verdict/view.hpp"

namespace fabricprobe {

// How sure it is that a port which is down or absent should be there.
enum class Expected : uint8_t { no, perhaps, yes };

struct Expectation {
  Expected level = Expected::no;
  std::string why;
};

// Where a port sits in its node: the PCI address, or the device's name if it has none.
struct PortPlace {
  std::string place;
  int number = 1;

  static PortPlace of(const PortId& id, const std::string& pci_address) {
    return {pci_address.empty() ? id.device : pci_address, id.number};
  }
  auto operator<=>(const PortPlace&) const = default;
};

// What peers with this node's layout have in the places where this node has nothing that works.
class PeerVotes {
 public:
  // So many peers are asked before a port is accused. They are the nearest, which are the likeliest to be
  // built alike.
  static constexpr size_t kSurveySize = 16;

  struct Tally {
    RecentByPeer<int, 2 * kSurveySize> votes;  // 1 if the peer has a working port there
    PortView example;                          // one such port
    bool lacks_many = false;                   // so that this node may be another model
  };

  void set_peers(size_t peers) { peers_ = peers; }
  void forget_if(auto gone) {
    for (auto& [place, tally] : tallies_) tally.votes.forget_if(gone);
  }
  // `mine` are the ports whose devices are here. Says whether any vote was cast.
  bool learn(const std::string& peer, std::span<const PortView* const> mine,
             std::span<const PortView> theirs);

  // How many of the nearest peers to greet now. After an answer above 0, survey_done() must follow.
  size_t begin_survey();
  void survey_done() { survey_ = Survey::done; }
  // Whether enough peers have had their say.
  bool complete() const { return survey_ == Survey::done || heard_.size() >= std::min(peers_, kSurveySize); }

  const std::map<PortPlace, Tally>& tallies() const { return tallies_; }
  Expectation expectation(const PortPlace& place) const;

 private:
  enum class Survey : uint8_t { unneeded, wanted, running, done };

  std::map<PortPlace, Tally> tallies_;
  std::set<std::string> heard_;  // since the last place came into question
  size_t peers_ = 0;
  Survey survey_ = Survey::unneeded;
};

}  // namespace fabricprobe
