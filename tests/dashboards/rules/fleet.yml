# Cables between switches, and the fleet as a whole.
rule_files: [../../../dashboards/prometheus/rules.yml]
group_eval_order: [fabricprobe.thresholds, fabricprobe]
tests:
  - name: two nodes that see one cable give one alert, which mutes the links of its rail
    interval: 1m
    input_series:
      - &a {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1x40}
      - &b {series: 'fabricprobe_node_info{job="j",instance="b:1",node="b"}', values: 1x40}
      - {series: 'fabricprobe_cable_fault{job="j",instance="a:1",cable="c",from="x",to="c",rail="0",reason="slow",where="the cable to c"}', values: 1x20}
      - {series: 'fabricprobe_cable_fault{job="j",instance="b:1",cable="c",from="y",to="c",rail="0",reason="slow",where="the cable to c"}', values: 1x20}
      - {series: 'fabricprobe_cable_fault{job="j",instance="b:1",cable="d",from="y",to="d",rail="1",reason="withdrawn",where="the cable to d"}', values: 1x20}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="a:1",device="d",port="1",rail="0",blame="path"}', values: 3x20}
    alert_rule_test:
      - {alertname: FabricprobeCableFault, eval_time: 0m, exp_alerts: []}
      - alertname: FabricprobeCableFault
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, cable: c}
            exp_annotations: {summary: "Rail 0, the cable to c: slow", runbook: "docs/runbook.md#fabricprobecablefault", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobecablefault"}
      - {alertname: FabricprobeLinkDegraded, eval_time: 15m, exp_alerts: []}
      - {alertname: FabricprobeUplinkWithdrawn, eval_time: 9m, exp_alerts: []}
      - alertname: FabricprobeUplinkWithdrawn
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, cable: d}
            exp_annotations: {summary: "Rail 1, the cable to d: withdrawn", runbook: "docs/runbook.md#fabricprobeuplinkwithdrawn", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeuplinkwithdrawn"}

  - name: a node whose target vanishes is told of, and keeps its fault; one that moves is not
    interval: 1m
    input_series:
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1x3 stale}
      - {series: 'up{job="j",instance="a:1"}', values: 1x3 stale}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="d",port="1",rail="0",reason="port_down",direction="both"}', values: 1x3 stale}
      - {series: 'fabricprobe_node_info{job="j",instance="b:1",node="b"}', values: 1x3 stale}
      - {series: 'fabricprobe_node_info{job="j",instance="c:1",node="b"}', values: _x5 1x90}
      - {series: 'fabricprobe_left_in_service{job="j",instance="c:1"}', values: _x5 0x10 1x80}
    alert_rule_test:
      - {alertname: FabricprobeNodeVanished, eval_time: 10m, exp_alerts: []}
      - {alertname: FabricprobeLeftInService, eval_time: 15m, exp_alerts: []}
      - alertname: FabricprobeNodeVanished
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, node: a}
            exp_annotations: {summary: "a is no longer among Prometheus's targets", runbook: "docs/runbook.md#fabricprobenodevanished", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenodevanished"}
      - alertname: FabricprobePortDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: port_down, direction: both}
            exp_annotations: {summary: "a d:1 (rail 0) is down; 1 nodes with faults were left in service", runbook: "docs/runbook.md#fabricprobeportdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportdown"}
      - alertname: FabricprobeLeftInService
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "c:1", node: b}
            exp_annotations: {summary: "b has a fault, and still takes jobs", runbook: "docs/runbook.md#fabricprobeleftinservice", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeleftinservice"}
      - {alertname: FabricprobePortDown, eval_time: 70m, exp_alerts: []}

  - name: a node that was down, up and down keeps its name
    interval: 1m
    input_series:
      - *b
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",node="z"}', values: _x5 1 1 stale}
      - {series: 'up{job="j",instance="a:1"}', values: 0x4 1 1 0x30}
    alert_rule_test:
      - alertname: FabricprobeExporterDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: z}
            exp_annotations: {summary: "z: the exporter at a:1 does not answer", runbook: "docs/runbook.md#fabricprobeexporterdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeexporterdown"}

  - name: one paused node is no alert, and a tenth of the fleet is
    interval: 1m
    input_series:
      - *a
      - {series: 'fabricprobe_paused{job="j",instance="a:1"}', values: 1x30}
      - {series: 'fabricprobe_paused{job="j",instance="b:1"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: FabricprobeFleetPaused, eval_time: 10m, exp_alerts: []}
      - alertname: FabricprobeFleetPaused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: "100% of the nodes are paused, and their alerts are muted", runbook: "docs/runbook.md#fabricprobefleetpaused", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobefleetpaused"}
