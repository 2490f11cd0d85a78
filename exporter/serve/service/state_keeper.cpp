#include "exporter/serve/service/state_keeper.hpp"

#include <spdlog/spdlog.h>

#include "exporter/host/state/state_files.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kRetryInterval = 2s;

}  // namespace

std::optional<uintmax_t> stored_size(const std::filesystem::path& state_dir) {
  std::error_code failed;
  const auto size = std::filesystem::file_size(faults_file(state_dir), failed);
  return failed ? std::nullopt : std::optional(size);
}

StoredState StateKeeper::load() {
  remove_drafts(state_dir_);
  const auto stored = read_faults(state_dir_, Now());
  if (!stored) spdlog::warn("{}", stored.error());
  auto state = stored.value_or(StoredState{.in_doubt = true});
  if (const auto written = write_faults(state_dir_, state, Now()); !written) {
    state.in_doubt = true;
    node_.warn(Reason::state_unsaved, written.error());
  }
  return state;
}

void StateKeeper::file_seen(std::optional<uintmax_t> size) { unsaved_ |= !saving_ && size != saved_size_; }

void StateKeeper::save_changes(bool faults_changed) {
  unsaved_ |= faults_changed;
  if (!unsaved_) {
    const auto state = node_.state();
    unsaved_ = state.ports != saved_.ports || state.in_doubt != saved_.in_doubt;
  }
  if (unsaved_ && (faults_changed || Clock::now() >= retry_at_) && !std::exchange(saving_, true))
    detach(loop_, save());
}

Async<> StateKeeper::save() {
  while (std::exchange(unsaved_, false)) {
    saved_ = node_.state();
    const auto pending = workers_.run([dir = state_dir_, state = saved_] {
      return write_faults(dir, state, Now()).transform([&] { return stored_size(dir); });
    });
    const auto size = co_await pending.get();
    node_.warn(Reason::state_unsaved, *size ? "" : size->error());
    if (*size) {
      saved_size_ = **size;
      continue;
    }
    unsaved_ = true;
    retry_at_ = Clock::now() + kRetryInterval;
    break;
  }
  saving_ = false;
}

}  // namespace fabricprobe
