include "parts";

def port_columns: ["node", "device", "rail"];
# By the names that the targets had at any time in the range: a node may be gone at its end.
def named_in_range:
  " * on (job, instance) group_left (node) topk by (job, instance) (1, max_over_time(fabricprobe_node_info{\(of_nodes)}[$__range]))";
def moved($counter): "round(increase(\($counter){\(of_nodes),\(errors)}[$__range]))";
# Only while the latest reading is newer than the start of the range.
def lowest_reading:
  "min_over_time((fabricprobe_port_latest_ratio{\(of_nodes)} and fabricprobe_port_latest_timestamp_seconds{\(of_nodes)}"
  + " >= ${__from:date:seconds})[$__range:30s])";
def unmeasured: "(max_over_time(fabricprobe_port_up{\(of_nodes)}[$__range]) == 1 unless on (job, instance, device, port) \(lowest_reading))";

dashboard("job"; "Job post-mortem"; [(node_variable | several + {label: "The job's nodes"}), instance_variable]; [
  (table("Worst ratio first"; "Each port's lowest of measured over expected, read within the time range. Up to 100.";
         "percentunit"; port_columns + ["source"]; "Of expected"; "bottomk(100, \(lowest_reading))\(named_in_range)")
   | sorted("Of expected"; false) | ratio_colors | size(12; 10)),
  (table("Port faults"; "Faults that stood at any time in the range."; "none"; port_columns + ["reason", "direction"]; null;
         "max_over_time(fabricprobe_port_fault{\(of_nodes)}[$__range])\(named_in_range)")
   | sorted("node"; false) | size(12; 10)),
  (graph("Slowest port of each node"; "Measured over expected, for the 10 lowest nodes. A line has a gap where its readings are over two minutes old.";
         "percentunit")
   | line("bottomk(10, min by (job, instance) (fabricprobe_port_latest_ratio{\(of_nodes)} and \(latest_age(of_nodes)) < 120))\(named)"; "{{node}}")
   | size(14; 8)),
  (table("Not measured"; "Active ports without a reading in the range. A job can leave no chance for one, so let the range run a few "
         + "minutes past its end. Up to 100 nodes."; "none"; ["node"]; "Ports";
         "topk(100, count by (job, instance) \(unmeasured))\(named_in_range)")
   | sorted("node"; false) | colors(grey; []) | size(10; 8)),
  (table("Counters that moved most"; "These count while the job runs."; "short"; ["node", "device", "event"]; "Rise";
         "topk(20, \(moved("fabricprobe_port_events_total")) > 0)\(named_in_range)")
   | sorted("Rise"; true) | colors("transparent"; [[1, "orange"]])),
  (table("Ports that went down"; "The 20 with the most flaps."; "none"; ["node", "device", "port"]; "Times";
         "topk(20, \(moved("fabricprobe_port_flaps_total")) > 0)\(named_in_range)")
   | sorted("Times"; true) | colors("transparent"; [[1, "red"]])),
  (table("Failing links among these nodes"; "At any time in the range. Up to 100 of those that have series."; "none";
         ["node", "peer", "rail", "reason", "blame"]; null;
         "topk(100, max_over_time(fabricprobe_link_fault{\(of_nodes),peer=~\"$node\"}[$__range]))\(named_in_range)")
   | sorted("node"; false) | size(24; 8))
]) | .refresh = ""
