include "parts";

def ports: of_nodes + ",device=~\"$device\"";
def port: "{{device}}:{{port}}";
def per_minute($by; $counter): "60 * sum by (\($by)) (rate(\($counter){\(ports),\(errors)}[$__rate_interval]))";
def latest($title; $description; $unit; $expr):
  table($title; $description; $unit; ["device", "port", "rail", "source"]; $title; $expr | or_unmeasured(ports))
  | sorted("device"; false) | not_measured | size(12; 11);

dashboard("node"; "Node"; [
  node_variable, instance_variable, (variable("device"; "Device"; "fabricprobe_port_up{\(of_nodes)}") | or_all + {allValue: ".*"})
]; [
  (timeline("Port state"; "A port that was never cabled is down, and is no fault.";
            [["down", "dark-red"], ["probed", "green"], ["not probed", "text"], ["in use by a job", "blue"], ["faulty", "orange"]])
   | line("max by (device, port) (0 * (fabricprobe_port_up{\(ports)} == 0)"
          + " or on (device, port) 4 * fabricprobe_port_fault{\(ports)}"
          + " or on (device, port) 3 * fabricprobe_port_not_probed{\(ports),reason=\"busy\"}"
          + " or on (device, port) 2 * fabricprobe_port_not_probed{\(ports)}"
          + " or on (device, port) fabricprobe_port_up{\(ports)})"; port) | size(24; 8)),
  (table("Faults and warnings"; "Of the ports and of the host. The runbook has a section for each reason."; "none";
         ["device", "port", "rail", "reason", "direction", "switch", "switch_port"]; null;
         "fabricprobe_port_fault{\(ports)} or fabricprobe_port_warning{\(ports)} or fabricprobe_host_fault{\(of_nodes)}"
         + " or fabricprobe_host_warning{\(of_nodes)}") | size(24; 5)),
  (table("Hardware"; "With the line rate that each port negotiated."; "bps";
         ["device", "port", "rail", "model", "firmware", "netdev", "pci_address", "numa_node"]; "Line rate";
         "fabricprobe_port_info{\(ports)} * on (instance, device, port) group_left () (8 * fabricprobe_port_rate_bytes_per_second{\(ports)})")
   | sorted("device"; false) | colors("transparent"; []) | size(24; 11)),
  (latest("Latest reading"; "Measured over expected, from a transfer, a job's traffic or a spot check, which passes at 75%.";
          "percentunit"; "fabricprobe_port_latest_ratio{\(ports)}") | ratio_colors),
  (latest("Its age"; "It grows while a job holds the port and does not fill it."; "s"; latest_age(ports)) | age_colors),
  (graph("Measured over expected"; "The median with the last five peers."; "percentunit")
   | line("fabricprobe_port_bandwidth_ratio{\(ports)}"; port + " {{direction}}")),
  (graph("Bandwidth"; "The median over the links that have series, and what they should give."; "bps")
   | line("8 * quantile by (device, port, operation, memory) (0.5, fabricprobe_link_bandwidth_bytes_per_second{\(ports)})";
          port + " {{operation}} {{memory}}")
   | line("8 * max(fabricprobe_link_expected_bytes_per_second{\(ports)})"; "expected")),
  (graph("Latency"; "Round trip of a small message: the median over the links that have series."; "s")
   | line("quantile by (device, port) (0.5, fabricprobe_link_latency_seconds{\(ports)})"; port)),
  (graph("Error and congestion counters"; "Per minute, over the chosen devices. They count the jobs' traffic too."; "short")
   | line(per_minute("event"; "fabricprobe_port_events_total"); "{{event}}")
   | line(per_minute("job"; "fabricprobe_port_flaps_total"); "flaps")),
  (graph("Probes and failures"; "Per minute, confirmed or not."; "short") | size(8; 8)
   | line(per_minute("job"; "fabricprobe_probes_total"); "all probes")
   | line(per_minute("reason"; "fabricprobe_probe_failures_total"); "{{reason}}")),
  (graph("Skips"; "Per minute. A skip says nothing about the link."; "short") | size(8; 8)
   | line(per_minute("reason"; "fabricprobe_probes_skipped_total"); "{{reason}}")),
  (graph("Duty"; "The share of each port's time that timed transfers take."; "percentunit") | size(8; 8)
   | line("rate(fabricprobe_probe_seconds_total{\(ports)}[$__rate_interval])"; port)),
  (graph("GPU copies"; "Between the host and each port's GPU, and what its slot should give. It needs cuda in probe.memory."; "bps")
   | line("8 * fabricprobe_gpu_copy_bytes_per_second{\(ports)}"; port)
   | line("8 * max(fabricprobe_gpu_copy_expected_bytes_per_second{\(ports)})"; "expected")),
  (table("GPUs that are not probed"; "The last try at their memory was skipped."; "none"; ["device", "port", "rail", "reason"]; null;
         "fabricprobe_gpu_not_probed{\(ports)}"))
])
