#include "exporter/cli/flags/command_line.hpp"

#include "exporter/check/agent.hpp"
#include "exporter/cli/commands/commands.hpp"
#include "exporter/cli/flags/check_flags.hpp"
#include "exporter/host/gpu_helper/gpu_process.hpp"
#include "exporter/report/node_status/overview.hpp"
#include "exporter/serve/service/serve.hpp"

namespace fabricprobe {
namespace {

constexpr int kCouldNotRun = 2;

class CommandLine {
 public:
  CommandLine()
      : app_("Measures RDMA bandwidth between the nodes of a cluster, and names the part to fix.",
             "fabricprobe") {
    app_.set_version_flag("--version", fmt::format("fabricprobe {}", version()));
    app_.require_subcommand(0, 1);
    add_serve();
    add_check();
    add_node_commands();
    add_cluster_commands();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& stopped) {
      return app_.exit(stopped) == 0 ? 0 : kCouldNotRun;
    }
    if (!action_) {
      fmt::print(stderr, "{}", app_.help());
      return kCouldNotRun;
    }
    const auto code = action_();
    if (!code) fmt::print(stderr, "fabricprobe: {}\n", code.error());
    return code.value_or(kCouldNotRun);
  }

 private:
  using Action = std::function<Result<int>()>;

  CLI::App& add(const std::string& name, const std::string& summary, Action action) {
    auto& command = *app_.add_subcommand(name, summary);
    command.callback([this, action = std::move(action)] { action_ = action; });
    flags_.add_file(command);
    return command;
  }

  void add_format(CLI::App& command) {
    command.add_option("--format", format_, "How to print (default: table)")->transform(one_of<Format>());
  }
  Format format() const { return *from_name<Format>(format_); }

  void add_serve() {
    auto& command = add("serve", "Run the exporter", [this] {
      return only_check_ ? check_config(flags_.source()) : serve(flags_.source()).transform([] { return 0; });
    });
    command.add_flag("--check-config", only_check_,
                     "Check the configuration, print the duty and the tournament's length, and exit");
    flags_.add_hosts(command, "--peers");
    flags_.add_identity(command);
    flags_.add_serving(command);
    flags_.add_sysfs_root(command);
    flags_.add_state_dir(command);
  }

  void add_check() {
    auto& check = add("check", "Measure the links between hosts, now",
                      [this] { return check_flags_.run(flags_.source()).transform([] { return 0; }); });
    flags_.add_hosts(check, "hosts");
    flags_.add_identity(check);
    flags_.add_gpu_affinity(check);
    flags_.add_state_dir(check);
    check_flags_.add_to(check);

    auto& agent = add("agent", "", [this] { return run_agent(temporary_).transform([] { return 0; }); });
    agent.group("")->add_flag("--temporary", temporary_);
  }

  void add_node_commands() {
    auto& status = add("status", "Tell this node's health in one line", [this] {
      return parse_duration(probe_time_).and_then([this](Duration time) {
        return show_status(flags_.source(), probe_ ? std::optional(time) : std::nullopt, format());
      });
    });
    auto* probe = status.add_flag("--probe", probe_,
                                  "Measure every port first; waits for the quiet period after a job");
    status.add_option("--timeout", probe_time_, "For --probe (default: 60s)")
        ->type_name("TIME")
        ->needs(probe);
    status.footer("Exit code: 1 for a confirmed fault of this node, 2 if its exporter cannot tell, else 0.");
    flags_.add_state_dir(status);
    add_format(status);

    auto& ports = add("ports", "List this node's RDMA ports", [this] {
      return hwloc_xml_.empty() ? show_ports(flags_.source(), format()) : show_pairing(hwloc_xml_, format());
    });
    flags_.add_sysfs_root(ports);
    flags_.add_state_dir(ports);
    flags_.add_gpu_affinity(ports);
    ports
        .add_option("--hwloc-xml", hwloc_xml_, "Show only how NICs pair with GPUs, in this output of lstopo")
        ->type_name("FILE");
    add_format(ports);

    add_format(add("gpus", "Test each idle GPU's memory and PCIe slot; needs no NIC",
                   [this] { return test_gpus(format()); }));
    add("gpu-helper", "", run_gpu_helper).group("");

    auto& doctor = add("doctor", "Check this node's set-up and its way to each peer",
                       [this] { return run_doctor(flags_.source()); });
    flags_.add_hosts(doctor, "--peers");
    flags_.add_identity(doctor);
    flags_.add_sysfs_root(doctor);
    flags_.add_state_dir(doctor);

    auto& pause = add("pause", "Stop probing to and from this node", [this] {
      return parse_duration(pause_length_).and_then([this](Duration length) {
        return set_pause(flags_.source(), length, pause_reason_);
      });
    });
    pause.add_option("--for", pause_length_, "How long, such as 2h")->type_name("TIME")->required();
    pause.add_option("--reason", pause_reason_, "Why, for whoever looks: up to 200 ASCII characters");
    flags_.add_state_dir(pause);
    flags_.add_state_dir(
        add("resume", "End a pause", [this] { return set_pause(flags_.source(), std::nullopt, ""); }));
  }

  void add_cluster_commands() {
    auto& schedule = add("schedule", "Print the rounds of the tournament",
                         [this] { return show_schedule(flags_.source(), format()); });
    flags_.add_hosts(schedule, "hosts");
    add_format(schedule);

    auto& keygen = add("keygen", "Write a new cluster key", [this] { return make_key(key_path_); });
    keygen.add_option("file", key_path_, "Where to write it; never overwritten")
        ->type_name("FILE")
        ->required();
  }

  CLI::App app_;
  ConfigFlags flags_;
  CheckFlags check_flags_;
  Action action_;
  bool temporary_ = false;
  bool probe_ = false;
  std::string probe_time_ = "60s";
  bool only_check_ = false;
  std::string format_ = "table";
  std::string pause_length_;
  std::string pause_reason_;
  std::string key_path_;
  std::string hwloc_xml_;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace fabricprobe
