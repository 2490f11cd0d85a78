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
    app_.set_version_flag("--version", version_line());
    app_.require_subcommand(0, 1);
    add_serve();
    add_check();
    add_status();
    add_pause();
    add_node_commands();
    add_cluster_commands();
  }

  int run(int argc, char** argv) {
    for (int i = 1; i < argc; ++i) {
      // A report goes to others, and these may hold secrets.
      const std::string_view word = argv[i];
      const bool is_private = std::string_view(argv[i - 1]) == "--env" || word.starts_with("--env=");
      command_ += fmt::format(
          " {}", is_private
                     ? fmt::format("{}=...", word.substr(0, word.find('=', word.starts_with("--") ? 6 : 0)))
                     : word);
    }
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
    auto& check = add("check", "Measure the links between hosts, now", [this] {
      return check_flags_.run(flags_.source(), command_).transform([] { return 0; });
    });
    flags_.add_hosts(check, "hosts");
    flags_.add_identity(check);
    flags_.add_gpu_affinity(check);
    flags_.add_state_dir(check);
    check_flags_.add_to(check);

    auto& agent = add("agent", "", [this] { return run_agent(temporary_).transform([] { return 0; }); });
    agent.group("")->add_flag("--temporary", temporary_);
  }

  Result<int> status() {
    const bool of_this_node = probe_ || status_.lists_faults || !status_.left_in_service.empty();
    if (flags_.means_fleet() && of_this_node)
      return error("--probe, --list and --left-in-service are for this node alone; 'check' measures others");
    if (flags_.means_fleet()) return show_fleet_status(flags_.source(), login_, format());
    return parse_duration(probe_time_).and_then([this](Duration time) {
      if (probe_) status_.probe_time = time;
      return show_status(flags_.source(), status_, format());
    });
  }

  void add_status() {
    auto& command = add("status", "Tell this node's health in one line, or that of many on one screen",
                        [this] { return status(); });
    flags_.add_fleet(command);
    add_format(command);
    command.option_defaults()->group("For this node");
    auto* probe = command.add_flag("--probe", probe_,
                                   "Measure every port first; waits for the quiet period after a job");
    command.add_option("--timeout", probe_time_, "For --probe (default: 60s)")
        ->type_name("TIME")
        ->needs(probe);
    command
        .add_flag("--list", status_.lists_faults,
                  "Add a line for each fault: its reason, 'node' or 'fleet', and its text")
        ->excludes("--format");
    command
        .add_option("--left-in-service", status_.left_in_service,
                    "Tell the exporter whether the node still takes jobs despite its fault")
        ->check(CLI::IsMember({"yes", "no"}))
        ->excludes(probe);
    flags_.add_state_dir(command);
    command.option_defaults()->group("For other nodes' web ports");
    command
        .add_option("--ca-file", login_.ca_file,
                    "Use TLS, and trust this certificate (default: web.tls.cert_file)")
        ->type_name("FILE");
    auto* user = command.add_option("--user", login_.user, "Log in as this user")->type_name("NAME");
    command
        .add_option("--password-file", login_.password_file, "With the password in this file's first line")
        ->type_name("FILE")
        ->needs(user);
    user->needs("--password-file");
    command.footer(
        "Exit code: 1 for a confirmed fault of a node, else 2 if an exporter cannot tell, else 0.");
  }

  Result<int> pause_for(std::optional<Duration> length) {
    if (length == 0s) return error("--for must be longer than 0");
    return (flags_.means_fleet() ? set_fleet_pause : set_pause)(flags_.source(), length, pause_reason_);
  }

  void add_pause() {
    auto& pause = add("pause", "Stop probing to and from this node, or others", [this] {
      return parse_duration(pause_length_).and_then([this](Duration length) { return pause_for(length); });
    });
    pause.add_option("--for", pause_length_, "How long, such as 2h; for other nodes, a day at most")
        ->type_name("TIME")
        ->required();
    pause.add_option("--reason", pause_reason_, "Why, for whoever looks: up to 200 bytes");
    for (auto* command :
         {&pause, &add("resume", "End a pause", [this] { return pause_for(std::nullopt); })}) {
      flags_.add_fleet(*command);
      flags_.add_key(*command);
      flags_.add_state_dir(*command);
    }
  }

  void add_node_commands() {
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
  }

  void add_cluster_commands() {
    auto& schedule = add("schedule", "Print the rounds of the tournament",
                         [this] { return show_schedule(flags_.source(), format()); });
    flags_.add_hosts(schedule, "hosts");
    add_format(schedule);

    auto& job = add("post-mortem", "Print the link to a job's dashboard",
                    [this] { return show_post_mortem_link(flags_.source(), job_); });
    flags_.add_hosts(job, "hosts");
    job.add_option("--grafana", job_.grafana, "Where Grafana is")->type_name("URL")->required();
    job.add_option("--from", job_.from, "The job's start as Slurm prints it, or a time ago such as 2h")
        ->type_name("TIME")
        ->required();
    job.add_option("--to", job_.to, "Its end (default: now)")->type_name("TIME");
    job.add_option("--cluster", job_.cluster, "The scrape job, if Prometheus has several")->type_name("NAME");

    const auto print = [](const std::string& text) {
      fmt::print("{}", text);
      return 0;
    };
    add("help", "", [this, print] {
      return print(app_.get_formatter()->make_help(&app_, "fabricprobe", CLI::AppFormatMode::Normal));
    }).group("");
    add("version", "", [this, print] { return print(app_.version() + "\n"); }).group("");

    auto& keygen = add("keygen", "Write a new cluster key", [this] { return make_key(key_path_); });
    keygen.add_option("file", key_path_, "Where to write it; never overwritten")
        ->type_name("FILE")
        ->required();
  }

  CLI::App app_;
  ConfigFlags flags_;
  CheckFlags check_flags_;
  Action action_;
  std::string command_ = "fabricprobe";
  bool temporary_ = false;
  StatusRequest status_;
  WebLogin login_;
  PostMortem job_;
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
