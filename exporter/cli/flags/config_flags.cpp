#include "exporter/cli/flags/config_flags.hpp"

#include <fmt/format.h>

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/hosts/hostlist.hpp"

namespace fabricprobe {

void ConfigFlags::add_file(CLI::App& command) {
  command
      .add_option("--config", file_,
                  fmt::format("Configuration file (default: {}, if it exists)", kUsualConfigFile))
      ->type_name("FILE");
}

void ConfigFlags::add_hosts(CLI::App& command, const std::string& name) {
  auto* hosts =
      command.add_option(name, hosts_, "Host names, addresses or Slurm hostlists, such as 'gpu[001-128]'")
          ->type_name("HOSTS");
  command.add_option("--peers-file", peers_file_, "Host file: plain, MPI or Prometheus file_sd")
      ->type_name("FILE")
      ->excludes(hosts);
}

void ConfigFlags::add_fleet(CLI::App& command) {
  add_hosts(command, "hosts");
  command.add_flag("--all", all_, "All the peers in the configuration")->excludes("hosts", "--peers-file");
}

void ConfigFlags::add_key(CLI::App& command) {
  command.add_option("--key-file", key_file_, "The cluster key")->type_name("FILE");
}

void ConfigFlags::add_identity(CLI::App& command) {
  add_key(command);
  command.add_option("--node-name", node_name_, "This node's name (default: its host name)")
      ->type_name("NAME")
      ->envname("FABRICPROBE_NODE_NAME");
}

void ConfigFlags::add_sysfs_root(CLI::App& command) {
  command.add_option("--sysfs-root", sysfs_root_, "Stands for /sys")->type_name("DIR");
}

void ConfigFlags::add_state_dir(CLI::App& command) {
  command.add_option("--state-dir", state_dir_, "The exporter's state (default: /var/lib/fabricprobe)")
      ->type_name("DIR");
}

void ConfigFlags::add_gpu_affinity(CLI::App& command) {
  command
      .add_option("--gpu-affinity-file", gpu_affinity_file_, "Two lines: RDMA devices, and the GPU of each")
      ->type_name("FILE");
}

void ConfigFlags::add_serving(CLI::App& command) {
  command.add_option("--listen", listen_, "Address of the web server (default: :18520)")
      ->type_name("[HOST]:PORT");
  command.add_option("--log-level", log_level_, "How much to log (default: info)")
      ->transform(one_of<LogLevel>());
}

ConfigSource ConfigFlags::source() const {
  std::error_code ignored;
  return {file_.empty() && std::filesystem::exists(kUsualConfigFile, ignored) ? kUsualConfigFile : file_,
          [flags = *this](Config& config) { return flags.apply(config); },
          !hosts_.empty() || !peers_file_.empty()};
}

Result<void> ConfigFlags::apply(Config& config) const {
  if (!key_file_.empty()) config.key_file = key_file_;
  if (!sysfs_root_.empty()) config.sysfs_root = sysfs_root_;
  if (!gpu_affinity_file_.empty()) config.gpu_affinity_file = gpu_affinity_file_;
  if (!state_dir_.empty()) config.state_dir = state_dir_;
  if (!log_level_.empty()) config.log_level = *from_name<LogLevel>(log_level_);
  if (!hosts_.empty() || !peers_file_.empty()) {
    config.set_peers({});
    config.peers_file = peers_file_;
  }
  Result<void> done;
  const auto parse = [&](const std::string& text, auto parser, auto& target) {
    if (done && !text.empty()) done = parser(text).transform([&](auto value) { target = std::move(value); });
  };
  parse(fmt::format("{}", fmt::join(hosts_, " ")), expand_hostlist, config.peers);
  parse(node_name_, standard_host, config.node_name);
  parse(listen_, parse_listen_address, config.web_listen);
  if (config.web_listen.port == config.control_port)
    return error("--listen and control.port both use port {}", config.control_port);
  return done;
}

}  // namespace fabricprobe
