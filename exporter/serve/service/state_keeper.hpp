#pragma once

#include <filesystem>

#include "exporter/core/node/node.hpp"
#include "exporter/host/threads/workers.hpp"

namespace fabricprobe {

// Keeps what a Node must remember on disk, and writes it again if that fails or the file is lost.
class StateKeeper {
 public:
  StateKeeper(asio::io_context& loop, Workers& workers, Node& node, std::filesystem::path state_dir)
      : loop_(loop), workers_(workers), node_(node), state_dir_(std::move(state_dir)) {}

  // Blocks. A state that cannot be read, or could not have been written, is in doubt.
  StoredState load();
  // Saves in the background, if the node has something new to store.
  void save_changes(bool faults_changed);
  // The size that the file has now, or nothing if it is gone.
  void file_seen(std::optional<uintmax_t> size);
  bool saving() const { return saving_; }

 private:
  Async<> save();

  asio::io_context& loop_;
  Workers& workers_;
  Node& node_;
  const std::filesystem::path state_dir_;
  StoredState saved_;
  std::optional<uintmax_t> saved_size_;
  bool unsaved_ = true;
  bool saving_ = false;
  Time retry_at_{};
};

// Blocks.
std::optional<uintmax_t> stored_size(const std::filesystem::path& state_dir);

}  // namespace fabricprobe
