#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace fabricprobe {

// The last value from each of the last few peers that gave one.
template <typename T, size_t kPeers>
class RecentByPeer {
 public:
  void add(const std::string& peer, T value) {
    auto item = std::ranges::find(items_, peer, &Item::peer);
    if (item == items_.end()) {
      item =
          items_.size() < kPeers ? items_.emplace(item) : std::ranges::min_element(items_, {}, &Item::turn);
      item->peer = peer;
    }
    item->value = std::move(value);
    item->turn = ++turns_;
  }
  void forget_if(auto gone) {
    std::erase_if(items_, [&](const Item& item) { return gone(item.peer); });
  }

  size_t size() const { return items_.size(); }

  std::vector<T> sorted() const {
    std::vector<T> values;
    values.reserve(items_.size() + 1);
    for (const auto& item : items_) values.push_back(item.value);
    std::ranges::sort(values);
    return values;
  }
  // The higher of the middle two, so that of two peers one bad one does not decide.
  std::optional<T> median() const {
    return items_.empty() ? std::nullopt : std::optional(sorted()[items_.size() / 2]);
  }

 private:
  struct Item {
    std::string peer;
    T value;
    uint64_t turn;
  };

  std::vector<Item> items_;
  uint64_t turns_ = 0;
};

// What a port should have negotiated, going by like NICs on its rail.
template <typename T>
struct Usual {
  std::optional<T> value;  // known once enough peers have told theirs
  bool in_doubt = false;   // not known yet, and a peer has more than this port

  // The commonest among `peers` (sorted) and `own`, the higher on a tie, and never less than `own`.
  static Usual of(std::vector<T> peers, T own, size_t quorum) {
    if (peers.size() < quorum) return {.in_doubt = !peers.empty() && peers.back() > own};
    peers.push_back(own);
    const auto votes = [&](T value) { return std::pair(std::ranges::count(peers, value), value); };
    return {.value = std::max(own, std::ranges::max(peers, {}, votes))};
  }
};

}  // namespace fabricprobe
