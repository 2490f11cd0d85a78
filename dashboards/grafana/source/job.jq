include "parts";

def port_columns: ["node", "device", "port", "rail"];
# By the names that the targets had at any time in the range: a node may be gone at its end.
def named_in_range:
  " * on (job, instance) group_left (node) topk by (job, instance) (1, max_over_time(fabricprobe_node_info{\(of_nodes)}[$__range]))";
def moved($counter): "round(increase(\($counter){\(of_nodes)}[$__range]))";

dashboard("job"; "Job post-mortem"; [(node_variable | several + {label: "The job's nodes"}), instance_variable]; [
  (table("Worst ratio first"; "Each port's lowest of measured over expected in the time range. A port is not measured while a job "
         + "uses it, so let the range run a few minutes past the job's end. Up to 100.";
         "percentunit"; port_columns + ["direction"]; "Of expected";
         "bottomk(100, min_over_time(fabricprobe_port_bandwidth_ratio{\(of_nodes)}[$__range]))\(named_in_range)")
   | sorted("Of expected"; false) | ratio_colors | size(12; 10)),
  (table("Port faults"; "Faults that stood at any time in the range."; "none"; port_columns + ["reason", "direction"]; null;
         "max_over_time(fabricprobe_port_fault{\(of_nodes)}[$__range])\(named_in_range)")
   | sorted("node"; false) | when_empty("None") | size(12; 10)),
  (graph("Slowest port of each node"; "Measured over expected, for the 10 lowest nodes at each moment."; "percentunit")
   | line("bottomk(10, min by (job, instance) (fabricprobe_port_bandwidth_ratio{\(of_nodes)}))\(named)"; "{{node}}") | size(24; 8)),
  (table("Counters that moved most"; "These count while the job runs."; "short"; ["node", "device", "event"]; "Rise";
         "topk(20, \(moved("fabricprobe_port_events_total")))\(named_in_range)")
   | sorted("Rise"; true) | colors("transparent"; [[1, "orange"]]) | size(8; 9)),
  (table("Ports that went down"; "The 20 with the most flaps."; "none"; ["node", "device", "port"]; "Times";
         "topk(20, \(moved("fabricprobe_port_flaps_total")))\(named_in_range)")
   | sorted("Times"; true) | colors("transparent"; [[1, "red"]]) | size(8; 9)),
  (table("Failing links among these nodes"; "At any time in the range. Up to 100 of those that have series."; "none";
         ["node", "peer", "rail", "reason", "blame"]; null;
         "topk(100, max_over_time(fabricprobe_link_fault{\(of_nodes),peer=~\"$node\"}[$__range]))\(named_in_range)")
   | sorted("node"; false) | when_empty("None") | size(8; 9))
]) | .refresh = ""
