# What the dashboards are built from.

def datasource: {type: "prometheus", uid: "${datasource}"};

# PromQL.
def of_job: "job=\"$job\"";
def of_nodes: of_job + ",instance=~\"$instance\"";
def named: " * on (job, instance) group_left (node) instance:fabricprobe_node:info{\(of_job)}";
# A link that cannot be reached keeps its last good reading, which must not show as healthy.
def link_ratio($links):
  "(0 * fabricprobe_link_fault{\($links),reason!=\"slow\"} or ignoring (reason, blame) "
  + "fabricprobe_link_bandwidth_bytes_per_second{\($links)} / fabricprobe_link_expected_bytes_per_second{\($links)})";

# What FEC corrected rises on a healthy link too, and would hide the rest.
def errors: "event!~\"fec_corrected_.*\"";
def latest_age($ports): "time() - fabricprobe_port_latest_timestamp_seconds{\($ports)}";
# -1 for an active port without any reading, which `not_measured` puts in words.
def or_unmeasured($ports): "(\(.) or on (job, instance, device, port) -1 * (fabricprobe_port_up{\($ports)} == 1))";

# Variables.
def variable($name; $title; $series):
  {type: "query", name: $name, label: $title, datasource: datasource, query: "label_values(\($series), \($name))",
   refresh: 2, sort: 7};
def several: . + {multi: true};
def or_all: several + {includeAll: true, current: {text: "All", value: "$__all"}};
def node_variable: variable("node"; "Node"; "fabricprobe_node_info{\(of_job)}");
# Series have no node label, so they are selected by the targets of the chosen nodes.
def instance_variable:
  variable("instance"; "Target"; "fabricprobe_node_info{\(of_job),node=~\"$node\"}") | or_all + {hide: 2};

# Panels.
def panel($type; $title; $description; $unit):
  {type: $type, title: $title, description: $description, datasource: datasource, gridPos: {w: 12, h: 8}, targets: [],
   fieldConfig: {defaults: {unit: $unit}, overrides: []}};
def size($w; $h): .gridPos = {w: $w, h: $h};
def target($fields): .targets += [{refId: ([65 + (.targets | length)] | implode), datasource: datasource} + $fields];
# Grafana takes the least step for the scrape interval, and a rate needs four of those.
def line($expr; $legend):
  target({expr: $expr, legendFormat: $legend, range: true, instant: false}
         + if $expr | contains("$__rate_interval") then {interval: "1m"} else {} end);
def transform($id; $options): .transformations += [{id: $id, options: $options}];
def override($field; $properties):
  .fieldConfig.overrides += [{matcher: {id: "byName", options: $field},
                              properties: ($properties | to_entries | map({id: .key, value}))}];

def colors($base; $steps):
  .fieldConfig.defaults += {color: {mode: "thresholds"},
    thresholds: {mode: "absolute", steps: ([{color: $base, value: null}] + ($steps | map({value: .[0], color: .[1]})))}};
# A value that is missing gets the base colour, so that is never green.
def grey: "#8e8e8e";
def ratio_colors: colors(grey; [[0, "red"], [0.6, "orange"], [0.9, "green"]]);
def count_colors: colors(grey; [[0, "green"], [1, "red"]]);
def age_colors: colors(grey; [[0, "green"], [3600, "orange"]]);
# A count of no series is no value. This makes it 0, but only while the rules and the exporters are there.
def or_zero: "\(.) or 0 * count(instance:fabricprobe_node:info{\(of_job)} and on (job, instance) up == 1)";
def filled: {"custom.cellOptions": {type: "color-background", mode: "basic"}};

def stat($title; $description; $unit; $expr):
  panel("stat"; $title; $description; $unit) | size(3; 4) | target({expr: $expr, range: false, instant: true})
  | .options = {reduceOptions: {calcs: ["lastNotNull"], values: false}, colorMode: "background", graphMode: "none"};

def graph($title; $description; $unit):
  panel("timeseries"; $title; $description; $unit)
  | .fieldConfig.defaults += {min: 0, color: {mode: "palette-classic"}, custom: {lineWidth: 1, showPoints: "never"}}
  | .options = {legend: {showLegend: true, displayMode: "list", placement: "bottom", calcs: []},
                tooltip: {mode: "multi", sort: "desc"}};

# $states has the text and the colour for the values 0, 1 and so on.
def timeline($title; $description; $states):
  panel("state-timeline"; $title; $description; "none")
  # With colours by threshold, the timeline would merge the values of one step.
  | .fieldConfig.defaults += {color: {mode: "fixed", fixedColor: "text"}, custom: {fillOpacity: 80, lineWidth: 0},
      mappings: [{type: "value", options: ($states | to_entries
        | map({key: (.key | tostring), value: {text: .value[0], color: .value[1], index: .key}}) | from_entries)}]}
  | .options = {mergeValues: true, showValue: "auto", rowHeight: 0.9};

def bare_table($title; $description; $unit; $expr):
  panel("table"; $title; $description; $unit) | target({expr: $expr, format: "table", range: false, instant: true})
  | .options = {showHeader: true, cellHeight: "sm"};

def node_link: {title: "Open this node",
  url: "/d/fabricprobe-node?${__url_time_range}&${datasource:queryparam}&${job:queryparam}&var-node=${__value.text}"};

# In pixels; any other label gets 70. Grafana shares a table's width out evenly, and so would push the last column out.
def widths: {node: 260, peer: 260, alertname: 260, where: 700, switch: 160, switch_port: 120, device: 100, peer_device: 100, peer_port: 85,
             reason: 130, event: 190, direction: 85, operation: 90, source: 95, severity: 85, model: 140, firmware: 100, netdev: 120,
             pci_address: 120, numa_node: 100};

# Shows the labels in $columns, then the value under the heading $value unless that is null.
def table($title; $description; $unit; $columns; $value; $expr):
  bare_table($title; $description; $unit; $expr)
  | ($columns + if $value then ["Value"] else [] end) as $shown
  | transform("filterFieldsByName"; {include: {names: $shown}})
  | transform("organize"; {indexByName: ($shown | to_entries | map({key: .value, value: .key}) | from_entries),
                           excludeByName: {}, renameByName: (if $value then {Value: $value} else {} end)})
  | .fieldConfig.defaults.custom.minWidth = 70
  | reduce $columns[] as $column (.;
      override($column; {"custom.width": (widths[$column] // 70)} + if $column | IN("node", "peer") then {links: [node_link]} else {} end))
  # Without this a label that looks like a number, such as the port, would get the value's unit.
  | .fieldConfig.defaults.unit = "string"
  | if $value then override($value; {unit: $unit, "custom.width": 115} + filled) else . end;
def sorted($field; $descending): transform("sortBy"; {sort: [{field: $field, desc: $descending}]});
def not_measured:
  .fieldConfig.defaults.mappings = [{type: "value", options: {"-1": {text: "not measured", color: grey, index: 0}}}];

# Fills rows from left to right.
def laid_out:
  reduce .[] as $panel ({x: 0, y: 0, bottom: 0, panels: []};
    (if .x + $panel.gridPos.w > 24 then .x = 0 | .y = .bottom else . end)
    | .panels += [$panel * {id: (.panels | length + 1), gridPos: {x, y}}]
    | .x += $panel.gridPos.w | .bottom = ([.bottom, .y + $panel.gridPos.h] | max))
  | .panels;

def dashboard($name; $title; $variables; $panels):
  {uid: "fabricprobe-\($name)", title: "fabricprobe: \($title)", tags: ["fabricprobe"], schemaVersion: 39,
   graphTooltip: 1, refresh: "1m", time: {from: "now-6h", to: "now"},
   links: [{type: "dashboards", title: "fabricprobe", tags: ["fabricprobe"], asDropdown: false, icon: "dashboard",
            includeVars: true, keepTime: true, targetBlank: false, tooltip: ""}],
   templating: {list: ([{type: "datasource", name: "datasource", label: "Data source", query: "prometheus"},
                        variable("job"; "Cluster"; "fabricprobe_node_info")] + $variables)},
   panels: ($panels | laid_out)};
