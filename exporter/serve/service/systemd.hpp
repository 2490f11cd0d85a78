#pragma once

#include <string_view>

#include "exporter/host/threads/future.hpp"

namespace fabricprobe {

// Sends a line of sd_notify(3), such as "READY=1", if systemd has asked for them. Never blocks.
void notify_systemd(std::string_view state);

// Feeds systemd's watchdog, if there is one, for as long as the loop turns.
Async<> feed_watchdog();

// Gives each line its priority, if standard error leads to the journal.
void log_to_journal_if_there();

}  // namespace fabricprobe
