// fabricprobe-neighbors: the one process that has access to lldpd and to umad.

#include <CLI/CLI.hpp>
#include <thread>

#include "exporter/neighbor_reader/reader.hpp"

int main(int argc, char** argv) try {
  using namespace fabricprobe;
  CLI::App app("Finds the switch port of each of this node's cables, for fabricprobe. It only reads.",
               "fabricprobe-neighbors");
  std::string file = kUsualNeighborsFile;
  std::string lldp_socket;
  bool once = false;
  app.add_option("--output", file, "Where to write them")->type_name("FILE")->capture_default_str();
  app.add_option("--lldp-socket", lldp_socket, "lldpd's socket, if it is not in the usual place")
      ->type_name("FILE");
  app.add_flag("--once", once, "Look once and exit, instead of every 30 s");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& stopped) {
    return app.exit(stopped) == 0 ? 0 : 2;
  }
  for (SwitchAsker switches;; std::this_thread::sleep_for(30s)) {
    const auto done = update_neighbors(file, lldp_socket, switches);
    if (!done) fmt::print(stderr, "fabricprobe-neighbors: {}\n", done.error());
    if (once) return done ? 0 : 2;
  }
} catch (const std::exception& failure) {
  std::cerr << "fabricprobe-neighbors: " << failure.what() << '\n';
  return 2;
}
