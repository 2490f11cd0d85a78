#include "exporter/cli/flags/check_flags.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/host/ports/interfaces.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

const char* environment(const char* name) { return std::getenv(name); }  // NOLINT(concurrency-mt-unsafe)

// An option whose text one of this project's parsers reads.
template <typename Target, typename Parser>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& type, Target& target,
                        Parser parse, const std::string& help) {
  const std::function<void(const std::string&)> store = [&target, parse, name](const std::string& text) {
    auto value = parse(text);
    if (!value) throw CLI::ValidationError(name, value.error());
    target = std::move(*value);
  };
  return command.add_option_function(name, store, help)->type_name(type)->take_last();
}

template <typename T>
auto number_from(T low, T high) {
  return [=](std::string_view text) -> Result<T> {
    const auto value = parse_number<T>(trim(text));
    if (!value || !(*value >= low && *value <= high))
      return error("'{}' is not a number from {} to {}", printable(text), low, high);
    return *value;
  };
}

auto time_from(Duration low, Duration high) {
  return [=](std::string_view text) {
    return parse_duration(text).and_then([&](Duration time) -> Result<Duration> {
      if (time < low || time > high) return error("must be from {} to {}", to_string(low), to_string(high));
      return time;
    });
  };
}

Result<uint32_t> parse_message_size(std::string_view text) {
  return parse_size(text).and_then([](uint64_t bytes) -> Result<uint32_t> {
    if (bytes < 1 || bytes > kMaxMessageBytes)
      return error("must be from 1 byte to {} MiB", kMaxMessageBytes / kMiB);
    return bytes;
  });
}

template <NamedEnum E>
Result<E> parse_choice(std::string_view text) {
  if (const auto value = from_name<E>(lower(text))) return *value;
  return error("'{}' is not one of {}", printable(text), fmt::join(kNames<E>, ", "));
}

template <NamedEnum E>
Result<std::vector<E>> parse_choices(std::string_view text) {
  std::vector<E> values;
  for (const auto name : split(text, ",")) {
    const auto value = parse_choice<E>(name);
    if (!value) return pass_on(value);
    if (!std::ranges::contains(values, *value)) values.push_back(*value);
  }
  return values;
}

Result<std::vector<CabledPorts>> read_pairs(const std::string& file) {
  return read_text_file(file, 64 * kKiB).and_then([&](const std::string& text) {
    return parse_pairs(text, file);
  });
}

}  // namespace

void CheckFlags::add_to(CLI::App& command) {
  add_parsed(command, "--format", "FORMAT", options_.presentation.format, parse_choice<ReportFormat>,
             "table (default), json, csv or html");
  command.add_flag("--all-links", options_.presentation.every_link,
                   "List every link in the table and the page, however many");
  command.add_option("--output", outputs_, "Also write the report here: .txt, .json, .csv or .html")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.option_defaults()->group("Without exporters");
  add_launching(command);
  command.option_defaults()->group("Which links");
  add_shape(command);
  command.option_defaults()->group("How to measure");
  add_tuning(command);
  command.footer("Exit code: 0 if all passed, 1 if something failed, 2 if something could not be measured.");
}

void CheckFlags::add_launching(CLI::App& command) {
  auto* ssh = command.add_flag("--ssh", ssh_, "Start temporary agents over ssh");
  auto* srun = command.add_flag("--srun", srun_, "Start them with srun; the hosts default to the allocation")
                   ->excludes(ssh);
  command
      .add_option("--launcher", launcher_,
                  "Start them with this command, in which {host} stands for the host")
      ->type_name("COMMAND")
      ->excludes(ssh, srun);
  command.add_option("--ssh-command", ssh_command_, "Such as 'ssh -p 2222 -l admin'")
      ->type_name("COMMAND")
      ->needs(ssh);
  command.add_option("-o,--ssh-option", ssh_options_, "As for ssh -o")
      ->type_name("OPTION")
      ->allow_extra_args(false)
      ->needs(ssh);
  auto* path = command.add_option("--remote-path", launch_.remote_path, "Where fabricprobe is on the hosts")
                   ->type_name("FILE");
  command.add_flag("--copy", launch_.always_copy, "Copy this program even to hosts that have its version")
      ->excludes(path);
  command.add_option("--env", launch_.environment, "Set a variable for the agents")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

void CheckFlags::add_shape(CLI::App& command) {
  auto& shape = options_.shape;
  command.add_flag("--quick", shape.quick, "One round: each host with one other");
  add_parsed(command, "--against", "HOSTS", options_.known_good, expand_hostlist,
             "Pair the hosts only with these known-good ones");
  add_parsed(command, "--soak", "TIME", options_.soak, time_from(1s, 7 * 24h),
             "Sweep again and again for this long");
  add_parsed(command, "--devices", "LIST", options_.devices, Selector::parse,
             "Only these ports, as in NCCL_IB_HCA");
  command.add_flag("--loopback", shape.loopback, "Also each port to itself");
  auto* cross = command.add_flag("--cross-rail", shape.cross_rail, "Every port with every port of the peer");
  command
      .add_flag("--at-once", shape.at_once,
                "Start all pairs and rails of a round at one instant, to load the uplinks")
      ->excludes(cross);
  command.add_flag("--bidirectional", shape.bidirectional, "Both directions at once, each reported");
  command
      .add_flag("--both-ports", shape.whole_cards,
                "All ports of a card at once, judged against their shared PCIe slot")
      ->excludes(cross);
  command
      .add_flag("--one-at-a-time", shape.one_at_a_time,
                "One transfer at a time on each host, for the highest readings")
      ->excludes("--at-once", "--bidirectional", "--both-ports");
  add_parsed(command, "--pairs-file", "FILE", shape.cabled, read_pairs,
             "Ports that are cabled to each other on one host");
  auto* cover = command.add_flag("--cover", shape.cover,
                                 "Every port and every known cable between switches, in few rounds");
  for (const auto* other : {"--quick", "--against", "--soak", "--loopback", "--cross-rail", "--at-once",
                            "--bidirectional", "--both-ports", "--pairs-file"})
    cover->excludes(other);
}

void CheckFlags::add_tuning(CLI::App& command) {
  auto& tuning = options_.tuning;
  auto* operations = add_parsed(command, "--op", "LIST", operations_, parse_choices<Operation>,
                                "Of write, read and send (default: all)");
  add_parsed(command, "--memory", "LIST", memories_, parse_choices<Memory>,
             "Of host and cuda (default: host)");
  command.add_flag("--latency", latency_only_, "Round trips only")->excludes(operations);
  add_parsed(command, "--latency-limit", "TIME", tuning.latency_limit, time_from(1ns, 1s),
             "Fail a link whose round trip takes longer");
  auto* size = add_parsed(command, "--size", "BYTES", tuning.message_bytes, parse_message_size,
                          "Message size (default: from the link's rate)");
  auto* count = add_parsed(command, "--count", "N", tuning.messages, number_from<uint64_t>(1, kMaxMessages),
                           "Messages for each QP");
  auto* duration = add_parsed(command, "--duration", "TIME", tuning.duration,
                              time_from(1ms, kMaxTransferTime / 2), "Of each transfer on a healthy link")
                       ->excludes(count);
  command.add_flag("--bursts", tuning.bursts, "Transfers as short as spot checks, against their mark")
      ->excludes(size, count, duration);
  add_parsed(command, "--qps", "N", tuning.queue_pairs, number_from<size_t>(1, kMaxQueuePairs),
             "Queue pairs");
  add_parsed(command, "--timeout", "TIME", tuning.timeout, time_from(1ms, kMaxTransferTime),
             "Of each transfer (default: twice its expected time)");
  add_parsed(command, "--numa-node", "N", tuning.numa_node, number_from(0, 1023),
             "For threads and buffers (default: the NIC's)");
  add_parsed(command, "--connection", "KIND", tuning.connection, parse_choice<Connection>,
             "direct or rdma_cm");
  add_parsed(command, "--expected-rate", "RATE", tuning.line_rate, parse_rate,
             "The line rate that every port should have");
  add_parsed(command, "--pass-ratio", "SHARE", tuning.pass_ratio, parse_ratio,
             "Of the expected rate (default: 0.9)");
  command.add_flag("--against-line-rate", tuning.against_line_rate,
                   "Take that share of the nominal line rate, not of the payload rate");
  command.add_flag("--force", tuning.force, "Also on ports that jobs use");
}

Result<void> CheckFlags::choose_launcher() {
  if (srun_)
    launcher_ = "srun --nodes=1 --ntasks=1 --overlap --unbuffered --quiet --cpu-bind=none --nodelist={host}";
  launch_.command = CLI::detail::split_up(ssh_ ? ssh_command_ : launcher_);
  if (ssh_) {
    for (const auto& option : ssh_options_) launch_.command.insert(launch_.command.end(), {"-o", option});
    // ssh keeps the first value that it is given, so the user's own come first. Many cannot share a prompt.
    launch_.command.insert(launch_.command.end(),
                           {"-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "-T", "--", "{host}"});
    launch_.through_shell = true;
  }
  if (!launcher_.empty() && !launcher_.contains("{host}")) return error("--launcher needs {{host}} in it");
  if (!launch_.command.empty()) options_.launch = launch_;
  if (!options_.launch &&
      (launch_.always_copy || !launch_.remote_path.empty() || !launch_.environment.empty())) {
    return error("--remote-path, --copy and --env need --ssh, --srun or --launcher");
  }
  return {};
}

Result<void> CheckFlags::choose_presentation() {
  for (const auto& file : outputs_) {
    const auto ending = lower(file.substr(file.rfind('.') + 1));
    const auto format = from_name<ReportFormat>(ending == "txt" ? "table" : ending);
    if (!format) return error("--output {}: the name must end in .txt, .json, .csv or .html", file);
    options_.files.emplace_back(file, *format);
  }
  winsize window{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
    options_.presentation.columns = window.ws_col;
  options_.presentation.colour = ::isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR") == nullptr;
  return {};
}

Result<void> CheckFlags::run(ConfigSource source, std::string command) {
  options_.command = std::move(command);
  if (auto chosen = choose_launcher(); !chosen) return chosen;
  if (const auto& tuning = options_.tuning; tuning.timeout && tuning.timeout <= tuning.duration)
    return error("--timeout must be longer than --duration");
  if (auto chosen = choose_presentation(); !chosen) return chosen;
  if (operations_.empty()) std::ranges::copy(values_of<Operation>(), std::back_inserter(operations_));
  if (memories_.empty()) memories_ = {Memory::host};
  auto& kinds = options_.shape.kinds;
  std::ranges::sort(memories_);
  for (const auto memory : memories_) {
    for (const auto operation : operations_) kinds.emplace_back(TransferKind{operation, memory});
  }
  if (latency_only_) kinds.assign(1, std::nullopt);
  // A soak looks for rare low readings, and none of them must pass for an effect of its own load.
  options_.shape.one_at_a_time |= options_.soak.has_value();

  // Two cases bring hosts of their own, which then come before the configuration's.
  std::string implied;
  if (srun_ && !source.names_hosts) {
    const char* allocation = environment("SLURM_JOB_NODELIST");
    if (allocation == nullptr) return error("this is not a Slurm allocation: name the hosts for --srun");
    implied = allocation;
  }
  const bool this_host =
      !source.names_hosts && !options_.launch && (!options_.shape.cabled.empty() || options_.shape.loopback);
  if (this_host) {
    implied = host_name();
    options_.launch = launch_;
  }
  if (!implied.empty()) {
    source.apply_flags = [implied, apply = source.apply_flags](Config& config) {
      return apply(config).and_then([&] { return expand_hostlist(implied); }).transform([&](auto hosts) {
        config.set_peers(std::move(hosts));
      });
    };
  }
  return run_check(source, options_);
}

}  // namespace fabricprobe
