include "parts";

def port_columns: ["node", "device", "port", "rail"];
def ratio: "fabricprobe_port_bandwidth_ratio{\(of_job)}";
def reading_age: latest_age(of_job);

dashboard("fleet"; "Fleet"; []; [
  (stat("Nodes"; "Nodes that Prometheus knows of."; "none"; "count(instance:fabricprobe_node:info{\(of_job)})")
   | colors(grey; [[1, "blue"]])),
  (stat("Exporters down"; "Nodes that do not answer a scrape."; "none";
        "sum(up{\(of_job)} == bool 0 and on (job, instance) instance:fabricprobe_node:info)") | count_colors),
  (stat("Faulty nodes"; "Nodes with a confirmed fault of a port or of the host."; "none";
        "count(count by (instance) (port:fabricprobe_fault:info{\(of_job)} or fabricprobe_host_fault{\(of_job)}))" | or_zero) | count_colors),
  (stat("Bad cables"; "Between switches, with the uplinks that routing has withdrawn."; "none";
        "count(cable:fabricprobe_fault:info{\(of_job)})" | or_zero) | count_colors),
  (stat("Failing links"; "Links that fail although neither port is to blame."; "none";
        "sum(job:fabricprobe_failing_links:sum{\(of_job),blame=~\"path|switch|unknown\"})") | count_colors),
  (stat("Slowest port"; "Measured over expected bandwidth."; "percentunit";
        "min(rail:fabricprobe_bandwidth_ratio:min{\(of_job)})") | ratio_colors),
  (stat("Freshly measured"; "Active ports with a recent reading: from a transfer, a job's traffic or a spot check."; "percentunit";
        "(count(\(reading_age) < scalar(threshold:fabricprobe_reading_age:seconds)) or vector(0))"
        + " / sum(fabricprobe_port_up{\(of_job)})") | colors(grey; [[0, "blue"], [0.9, "green"]]) | size(6; 4)),

  (table("Fix first"; "Faulty ports and hosts, by the share of the expected rate that is left. A fault without a rate counts as 0. Up to 100.";
         "percentunit"; port_columns + ["reason", "direction", "switch", "switch_port"]; "Rate left";
         "bottomk(100, port:fabricprobe_fault:info{\(of_job)} * on (job, instance, device, port, reason, direction) group_left () "
         + "(fabricprobe_port_fault_measured_bytes_per_second / fabricprobe_port_fault_expected_bytes_per_second)"
         + " or 0 * port:fabricprobe_fault:info{\(of_job)}"
         + " or label_replace(0 * fabricprobe_host_fault{\(of_job)}, \"device\", \"every rail\", \"\", \"\")\(named))")
   | sorted("Rate left"; false) | colors("red"; [[0.6, "orange"]]) | size(24; 7)),
  (table("Bad cables between switches"; "Each once, with the number of nodes that report it. Up to 100."; "none";
         ["rail", "where", "reason"]; "Seen by"; "topk(100, cable:fabricprobe_fault:info{\(of_job)})")
   | sorted("Seen by"; true) | colors("transparent"; []) | size(24; 5)),
  (table("Alerts"; "Firing alerts, before Alertmanager mutes any. Up to 100."; "none";
         ["severity", "alertname", "node", "device", "rail", "reason"]; null;
         "topk(100, 1 + ALERTS{\(of_job),alertname=~\"Fabricprobe.+\",alertstate=\"firing\",severity=\"critical\"}"
         + " or ALERTS{\(of_job),alertname=~\"Fabricprobe.+\",alertstate=\"firing\"})")
   | sorted("severity"; false) | size(24; 6)),
  (table("Slowest ports"; "The 20 lowest of measured over expected, each the median with the last five peers.";
         "percentunit"; ["node", "device", "rail", "direction"]; "Of expected"; "bottomk(20, \(ratio))\(named)")
   | sorted("Of expected"; false) | ratio_colors),
  (table("Oldest readings"; "The 20 ports whose latest reading is oldest, and 20 that have none."; "s"; ["node", "device", "rail", "source"]; "Age";
         "(topk(20, \(reading_age)) or bottomk(20, \(reading_age | or_unmeasured(of_job)) < 0))\(named)")
   | sorted("Age"; true) | age_colors | not_measured),

  (graph("Median port of each rail"; "Measured over expected. A drop here is the fabric's."; "percentunit")
   | line("rail:fabricprobe_bandwidth_ratio:median{\(of_job)}"; "rail {{rail}}") | size(8; 8)),
  (graph("Slowest port of each rail"; "Measured over expected."; "percentunit")
   | line("rail:fabricprobe_bandwidth_ratio:min{\(of_job)}"; "rail {{rail}}") | size(8; 8)),
  (graph("Oldest reading of each rail"; "It grows while a job holds a port."; "s")
   | line("rail:fabricprobe_reading_age_seconds:max{\(of_job)}"; "rail {{rail}}") | size(8; 8)),
  (graph("Port faults"; "By reason."; "none")
   | line("job:fabricprobe_port_faults:count{\(of_job)}"; "{{reason}}") | size(8; 8)),
  (graph("Failing links"; "By blame. One bad port fails a link with every peer."; "none")
   | line("job:fabricprobe_failing_links:sum{\(of_job)}"; "{{blame}}") | size(8; 8)),
  (graph("Ports probed, and why not"; "Ports that take timed transfers, and the others by reason."; "none")
   | line("job:fabricprobe_ports:count{\(of_job)}"; "{{reason}}") | size(8; 8))
])
