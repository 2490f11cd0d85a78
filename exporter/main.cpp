#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "exporter/cli/flags/command_line.hpp"

int main(int argc, char** argv) {
  // Workers allocate little, and an arena for each would outweigh all else that the exporter holds.
  ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no other thread exists yet
  spdlog::set_default_logger(spdlog::stderr_logger_mt("fabricprobe"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  return fabricprobe::run_command_line(argc, argv);
}
