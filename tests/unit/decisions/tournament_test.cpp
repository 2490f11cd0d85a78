#include "exporter/core/schedule/tournament.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace fabricprobe {
namespace {

// What is wrong with the tournament of one node, if anything.
std::string flaw_of_node(const Tournament& tournament, size_t nodes, size_t node) {
  std::vector<char> met(nodes);
  size_t byes = 0;
  for (size_t round = 0; round < tournament.rounds(); ++round) {
    const auto partner = tournament.partner(node, round);
    byes += !partner;
    if (!partner) continue;
    const size_t peer = *partner;
    if (peer >= nodes || peer == node || met[peer]++ != 0) return fmt::format("meets {} in {}", peer, round);
    // Two nodes with one partner cannot both be that partner's choice.
    if (tournament.partner(peer, round) != node) return fmt::format("{} disagrees", peer);
  }
  return byes == nodes % 2 && tournament.rounds() - byes == nodes - 1 ? "" : "misses a node";
}

TEST(Tournament, EveryPairMeetsOnceAndNoNodeHasTwoPartners) {
  for (size_t nodes = 2; nodes <= 200; ++nodes) {
    const Tournament tournament(nodes);
    for (size_t node = 0; node < nodes; ++node) {
      ASSERT_EQ(flaw_of_node(tournament, nodes, node), "") << "node " << node << " of " << nodes;
    }
  }
}

// All 50 million pairs would take too long: some nodes in every round, and every node in some rounds.
TEST(Tournament, HoldsForTenThousandNodes) {
  for (const size_t nodes : {9'999, 10'000}) {
    const Tournament tournament(nodes);
    std::vector sample{nodes - 2, nodes - 1};
    for (size_t node = 0; node < nodes; node += 499) sample.push_back(node);
    for (const size_t node : sample) {
      ASSERT_EQ(flaw_of_node(tournament, nodes, node), "") << "node " << node << " of " << nodes;
    }
    for (size_t round = 0; round < tournament.rounds(); round += 997) {
      size_t paired = 0;
      for (size_t node = 0; node < nodes; ++node) {
        const auto partner = tournament.partner(node, round);
        paired += partner && *partner != node && tournament.partner(*partner, round) == node;
      }
      EXPECT_EQ(paired, nodes - nodes % 2) << "round " << round;
    }
  }
}

TEST(Tournament, SuccessivePartnersLieFarApart) {
  for (const size_t nodes : {63, 64, 127, 1'024, 9'999, 10'000}) {
    const Tournament tournament(nodes);
    size_t close = 0;
    for (size_t round = 0; round < tournament.rounds(); ++round) {
      const auto first = tournament.partner(7, round);
      const auto second = tournament.partner(7, round + 1);
      close += first && second && std::max(*first, *second) - std::min(*first, *second) < nodes / 4;
    }
    EXPECT_LE(close, 2) << nodes << " nodes; only the meeting with the last node is out of step";
  }
}

TEST(Tournament, RepeatsAtAnySlotNumber) {
  const Tournament tournament(10);
  for (const uint64_t round : {uint64_t{9}, uint64_t{360'000'001}, UINT64_MAX}) {
    EXPECT_EQ(tournament.partner(4, round), tournament.partner(4, round % 9));
  }
}

TEST(Tournament, FewerThanTwoNodesHaveNoRounds) {
  for (const size_t nodes : {0, 1}) {
    EXPECT_EQ(Tournament(nodes).rounds(), 0);
    EXPECT_FALSE(Tournament(nodes).partner(0, 5));
  }
}

}  // namespace
}  // namespace fabricprobe
