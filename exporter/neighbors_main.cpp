// fabricprobe-neighbors: the one process that has access to lldpd and to umad.

#include <CLI/CLI.hpp>
#include <thread>

#include "exporter/neighbor_reader/reader.hpp"

int main(int argc, char** argv) try {
  using namespace fabricprobe;
  CLI::App app(
      "Finds the switch port of each of this node's cables, and the state of InfiniBand uplinks, for "
      "fabricprobe. It only reads.",
      "fabricprobe-neighbors");
  NeighborReader::Options options;
  double seconds = to_seconds(options.interval);
  bool once = false;
  app.add_option("--output", options.output, "Where to write them")->type_name("FILE")->capture_default_str();
  app.add_option("--state-dir", options.state_dir, "The exporter's, which says whose uplinks to read")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--lldp-socket", options.lldp_socket, "lldpd's socket, if it is not in the usual place")
      ->type_name("FILE");
  app.add_option("--interval", seconds, "Seconds between looks")
      ->check(CLI::Range(0.1, 120.0))
      ->capture_default_str();
  app.add_flag("--once", once, "Look once and exit");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& stopped) {
    return app.exit(stopped) == 0 ? 0 : 2;
  }
  options.interval = from_seconds(seconds);
  for (NeighborReader reader(options);; std::this_thread::sleep_for(options.interval)) {
    const auto done = reader.update();
    if (!done) fmt::print(stderr, "fabricprobe-neighbors: {}\n", done.error());
    if (once) return done ? 0 : 2;
  }
} catch (const std::exception& failure) {
  std::cerr << "fabricprobe-neighbors: " << failure.what() << '\n';
  return 2;
}
