#include "exporter/core/node/peer_votes.hpp"

#include <algorithm>

namespace fabricprobe {
namespace {

constexpr int kLeastVotesToAccuse = 3;
// Nearly all: that many peers must have the port for each that lacks it.
constexpr int kVotesPerDissent = 8;
constexpr size_t kMostPlacesInQuestion = 64;

PortPlace place_of_port(const PortView& port) { return PortPlace::of(port.id, port.pci_address); }

bool is_dark_port(const PortView& port) {
  return port.unusable && port.unusable->reason == Reason::not_active;
}

bool is_broken_port(const PortView& port) { return port.unusable && is_probe_failure(port.unusable->reason); }

// Of an absent port, the model is not known.
bool may_be_alike(const PortView& a, const PortView& b) {
  return a.model.empty() || (a.model == b.model && a.link_layer == b.link_layer);
}

const PortView* twin_among(std::span<const PortView> ports, const PortView& port) {
  const auto found = std::ranges::find_if(ports, [&](const PortView& other) {
    return place_of_port(other) == place_of_port(port) && (other.model == port.model || other.model.empty());
  });
  return found == ports.end() ? nullptr : &*found;
}

}  // namespace

bool PeerVotes::learn(const std::string& peer, std::span<const PortView* const> mine,
                      std::span<const PortView> theirs) {
  const auto works = [](const PortView& port) { return !is_dark_port(port) && !is_broken_port(port); };
  const auto own_works = [&](const PortView* port) { return works(*port); };
  if (mine.empty() ||
      (tallies_.empty() && theirs.size() <= mine.size() && std::ranges::all_of(mine, own_works)))
    return false;
  const bool had_tallies = !tallies_.empty();
  // With as many working ports like it in other sockets, this node is only cabled differently.
  const auto has_more_like = [&](const PortView& port) {
    return std::ranges::count_if(theirs, [&](const PortView& other) {
             return !is_dark_port(other) && may_be_alike(other, port);
           }) > std::ranges::count_if(mine, [&](const PortView* own) {
             return works(*own) && may_be_alike(*own, port);
           });
  };

  const size_t shared =
      std::ranges::count_if(mine, [&](const PortView* port) { return twin_among(theirs, *port) != nullptr; });
  const auto few = [](size_t ports) { return std::max<size_t>(1, ports / 4); };
  const auto own_in = [&](const PortPlace& place) {
    const auto found =
        std::ranges::find(mine, place, [](const PortView* port) { return place_of_port(*port); });
    return found == mine.end() ? nullptr : *found;
  };
  std::erase_if(tallies_, [&](const auto& entry) {
    return own_in(entry.first) != nullptr && works(*own_in(entry.first));
  });

  for (const auto& port : theirs) {
    if (shared < mine.size() || !works(port) || tallies_.size() == kMostPlacesInQuestion) continue;
    const auto* own = own_in(place_of_port(port));
    if ((own != nullptr && works(*own)) || !has_more_like(port) ||
        !tallies_
             .try_emplace(place_of_port(port),
                          Tally{.example = port, .lacks_many = theirs.size() - shared > few(theirs.size())})
             .second)
      continue;
    heard_.clear();
    survey_ = Survey::wanted;
  }
  if (tallies_.empty()) return had_tallies;
  if (heard_.size() < kSurveySize) heard_.insert(peer);
  if (shared == 0 || mine.size() - shared > few(mine.size())) return true;

  for (auto& [place, tally] : tallies_) {
    const auto port = std::ranges::find(theirs, place, place_of_port);
    // A peer whose own port there is at fault knows no more than this node does.
    if (port != theirs.end() && is_broken_port(*port)) continue;
    const bool has_it = port != theirs.end() && works(*port);
    // One that has it but lacks another may be cabled differently, or have a dead port too.
    if (!has_it || has_more_like(*port)) tally.votes.add(peer, has_it);
  }
  return true;
}

size_t PeerVotes::begin_survey() {
  if (survey_ != Survey::wanted) return 0;
  survey_ = Survey::running;
  return std::min(peers_, kSurveySize);
}

Expectation PeerVotes::expectation(const PortPlace& place) const {
  const auto found = tallies_.find(place);
  if (found == tallies_.end()) return {};
  const auto& [votes, example, lacks_many] = found->second;
  const auto all = votes.sorted();
  const auto have = std::ranges::count(all, 1);
  const auto lack = std::ssize(all) - have;
  if (have <= lack) return {};
  const bool sure =
      complete() && !lacks_many && have >= kLeastVotesToAccuse && have >= kVotesPerDissent * lack;
  return {sure ? Expected::yes : Expected::perhaps,
          fmt::format("{} of {} like peers have {} working{}", have, all.size(), example.id.device,
                      example.pci_address.empty() ? "" : " at " + example.pci_address)};
}

}  // namespace fabricprobe
