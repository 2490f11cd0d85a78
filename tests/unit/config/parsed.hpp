#pragma once

#include <gtest/gtest.h>

#include "exporter/config/settings/config.hpp"

namespace fabricprobe {

// The configuration in `text`, which the test expects to be valid.
inline Config parsed(std::string_view text) {
  const auto config = parse_config(text, "/etc/fp/config.yaml");
  EXPECT_TRUE(config) << config.error() << "\nin: " << text;
  return config.value_or(Config());
}

}  // namespace fabricprobe
