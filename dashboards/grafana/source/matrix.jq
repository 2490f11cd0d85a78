include "parts";

def on_rail: of_job + ",rail=\"$rail\"";
def links: on_rail + ",operation=\"$operation\",memory=\"$memory\"";
def chosen: " * on (job, instance) group_left (node) instance:fabricprobe_node:info{\(of_job),node=~\"$node\"}";
def ratios: link_ratio(links) + chosen;
def corner: "node\\peer";
# As many as a window shows. Names differ at their ends, and a column has room for no more.
def worst_rows: "(min by (node, peer) (\(ratios)) and on (node) bottomk(16, min by (node) (\(ratios))))";
def worst_cells:
  "min by (node, peer) (label_replace(\(worst_rows) and on (peer) bottomk(12, min by (peer) \(worst_rows)),"
  + " \"peer\", \"$1\", \"peer\", \"(?:[0-9.]*?([0-9]+\\\\.[0-9]+))\"))"
  | "min by (node, peer) (label_replace(\(.), \"peer\", \"$1\", \"peer\", \"[^.]*?([^.]{1,8})(?:\\\\..*[a-z].*)?\"))";

dashboard("matrix"; "Link matrix"; [
  variable("rail"; "Rail"; "fabricprobe_port_up{\(of_job)}"),
  variable("operation"; "Operation"; "fabricprobe_link_expected_bytes_per_second{\(on_rail)}"),
  variable("memory"; "Memory"; "fabricprobe_link_expected_bytes_per_second{\(on_rail)}"),
  (node_variable | or_all + {allValue: ".+"})
]; [
  (bare_table("Measured over expected on rail $rail";
              "A row initiates, and a column responds: a red row or column is one port. 0 is a link that fails for a reason "
              + "other than speed. This has the 16 worst rows and their 12 worst columns, which go by the ends of their names. "
              + "Past 64 nodes it has only the links with series.";
              "percentunit"; worst_cells)
   | sorted("peer"; false)
   | transform("groupingToMatrix"; {rowField: "node", columnField: "peer", valueField: "Value", emptyValue: "null"})
   | sorted(corner; false)
   | ratio_colors
   | .fieldConfig.defaults += {decimals: 0, custom: {align: "center", minWidth: 85, cellOptions: filled[]},
       mappings: [{type: "special", options: {match: "null", result: {text: " ", color: "transparent"}}}]}
   | override(corner; {unit: "string", "custom.cellOptions": {type: "auto"}, "custom.width": widths.node, links: [node_link]})
   | size(24; 19)),
  (table("Failing links"; "Up to 200 of those that have series."; "none";
         ["node", "device", "peer", "peer_device", "reason", "blame"]; null;
         "topk(200, fabricprobe_link_fault{\(links)}\(chosen))") | sorted("node"; false) | size(24; 8)),
  (table("Highest latency"; "The 20 longest median round trips."; "s"; ["node", "device", "peer", "peer_device"]; "Round trip";
         "topk(20, fabricprobe_link_latency_seconds{\(on_rail)}\(chosen))")
   | sorted("Round trip"; true) | colors("transparent"; []) | size(24; 8))
])
