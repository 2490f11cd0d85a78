# Trouble with the exporters themselves.
rule_files: [../../../dashboards/prometheus/rules.yml]
group_eval_order: [fabricprobe.thresholds, fabricprobe]
tests:
  - name: an exporter that is down keeps its name, and one that was never up has its address
    interval: 1m
    input_series:
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1 1 stale}
      - {series: 'up{job="j",instance="a:1"}', values: 1 1 0x90}
      - &b {series: 'fabricprobe_node_info{job="j",instance="b:1",node="b"}', values: 1x90}
      - &b_up {series: 'up{job="j",instance="b:1"}', values: 1x90}
      - &c_down {series: 'up{job="j",instance="c:1"}', values: 0x90}
      - {series: 'up{job="other",instance="a:2"}', values: 0x90}
    alert_rule_test:
      - {alertname: FabricprobeExporterDown, eval_time: 4m, exp_alerts: []}
      - alertname: FabricprobeExporterDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a}
            exp_annotations: {summary: "a: the exporter at a:1 does not answer", runbook: "docs/runbook.md#fabricprobeexporterdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeexporterdown"}
          - exp_labels: {severity: warning, job: j, instance: "c:1", node: "c:1"}
            exp_annotations: {summary: "c:1: the exporter at c:1 does not answer", runbook: "docs/runbook.md#fabricprobeexporterdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeexporterdown"}
      - {alertname: FabricprobeAbsent, eval_time: 20m, exp_alerts: []}
      - {alertname: FabricprobeNodePaused, eval_time: 20m, exp_alerts: []}

  - name: in a job that other exporters share, a stranger that is down is not ours
    interval: 1m
    input_series: [*b, *b_up, *c_down, {series: 'up{job="j",instance="stranger:1"}', values: 1x20}]
    alert_rule_test:
      - {alertname: FabricprobeExporterDown, eval_time: 10m, exp_alerts: []}

  - name: no exporter at all
    interval: 1m
    input_series: [*c_down]
    alert_rule_test:
      - alertname: FabricprobeAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Prometheus knows of no fabricprobe exporter", runbook: "docs/runbook.md#fabricprobeabsent", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeabsent"}

  - name: a paused node stays paused while it is off, unless it had resumed
    interval: 1m
    input_series:
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1 1 stale}
      - {series: 'up{job="j",instance="a:1"}', values: 1 1 0x30}
      - {series: 'fabricprobe_paused{job="j",instance="a:1"}', values: 1 1 stale}
      - {series: 'fabricprobe_node_info{job="j",instance="b:1",node="b"}', values: 1 1 stale}
      - {series: 'up{job="j",instance="b:1"}', values: 1 1 0x30}
      - {series: 'fabricprobe_paused{job="j",instance="b:1"}', values: 1 0 stale}
    alert_rule_test:
      - alertname: FabricprobeNodePaused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, job: j, instance: "a:1", node: a, peer: a}
            exp_annotations: {summary: "a is paused", runbook: "docs/runbook.md#fabricprobenodepaused", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenodepaused"}

  - name: a pause is forgotten after a day without the exporter
    interval: 4m
    input_series:
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1 stale}
      - {series: 'up{job="j",instance="a:1"}', values: 1 0x370}
      - {series: 'fabricprobe_paused{job="j",instance="a:1"}', values: 1 stale}
    alert_rule_test:
      - alertname: FabricprobeNodePaused
        eval_time: 23h
        exp_alerts:
          - exp_labels: {severity: info, job: j, instance: "a:1", node: a, peer: a}
            exp_annotations: {summary: "a is paused", runbook: "docs/runbook.md#fabricprobenodepaused", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenodepaused"}
      - {alertname: FabricprobeNodePaused, eval_time: 24h10m, exp_alerts: []}

  - name: an idle port without readings
    interval: 1m
    input_series:
      - &a {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1x99}
      - &peers {series: 'fabricprobe_peers{job="j",instance="a:1"}', values: 3x99}
      - &port_up {series: 'fabricprobe_port_up{job="j",instance="a:1",device="d",port="1",rail="0"}', values: 1x99}
      - {series: 'fabricprobe_port_last_bandwidth_probe_timestamp_seconds{job="j",instance="a:1",device="d",port="1",rail="0"}', values: _x40 0x60}
    alert_rule_test:
      - alertname: FabricprobeCoverageStale
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0}
            exp_annotations: {summary: "a d:1 (rail 0) is idle, and has had no bandwidth reading yet", runbook: "docs/runbook.md#fabricprobecoveragestale", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobecoveragestale"}
      - {alertname: FabricprobeCoverageStale, eval_time: 80m, exp_alerts: []}
      - alertname: FabricprobeCoverageStale
        eval_time: 95m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0}
            exp_annotations: {summary: "a d:1 (rail 0) is idle, and has had no bandwidth reading for 1h 35m 0s", runbook: "docs/runbook.md#fabricprobecoveragestale", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobecoveragestale"}

  - name: a port that a job uses is not stale
    interval: 1m
    input_series: [*a, *peers, *port_up, {series: 'fabricprobe_port_not_probed{job="j",instance="a:1",device="d",port="1",rail="0",reason="busy"}', values: 1x40}]
    alert_rule_test: &not_stale
      - {alertname: FabricprobeCoverageStale, eval_time: 35m, exp_alerts: []}
      - {alertname: FabricprobePortNotProbed, eval_time: 35m, exp_alerts: []}
  - name: nor is one whose peers are all busy
    interval: 1m
    input_series: [*a, *peers, *port_up, {series: 'fabricprobe_probes_skipped_total{job="j",instance="a:1",device="d",port="1",rail="0",reason="busy"}', values: 0+12x40}]
    alert_rule_test: *not_stale
  - name: nor one that takes light probes only
    interval: 1m
    input_series: [*a, *peers, *port_up, {series: 'fabricprobe_link_pass{job="j",instance="a:1",device="d",port="1",rail="0",peer="b",operation="light"}', values: 1x40}]
    alert_rule_test: *not_stale
  - name: nor one without peers
    interval: 1m
    input_series: [*a, *port_up, {series: 'fabricprobe_peers{job="j",instance="a:1"}', values: 0x40}]
    alert_rule_test: *not_stale
  - name: nor one without a cable
    interval: 1m
    input_series:
      - *a
      - *peers
      - {series: 'fabricprobe_port_up{job="j",instance="a:1",device="d",port="1",rail="0"}', values: 0x40}
      - {series: 'fabricprobe_port_not_probed{job="j",instance="a:1",device="d",port="1",rail="0",reason="not_active"}', values: 1x40}
    alert_rule_test: *not_stale

  - name: a node that is set up badly
    interval: 1m
    input_series:
      - *a
      - *peers
      - *b
      - {series: 'fabricprobe_peers{job="j",instance="b:1"}', values: 0x30}
      - {series: 'fabricprobe_peer_list_differs{job="j",instance="a:1"}', values: 1x30}
      - {series: 'fabricprobe_no_ports_info{job="j",instance="b:1",reason="no RDMA device"}', values: 1x30}
      - {series: 'fabricprobe_port_not_probed{job="j",instance="a:1",device="d",port="1",rail="0",reason="local_setup"}', values: 1x30}
      - {series: 'fabricprobe_gpu_not_probed{job="j",instance="a:1",device="d",port="1",rail="0",reason="gpu_driver"}', values: 1x30}
      - {series: 'fabricprobe_last_scan_timestamp_seconds{job="j",instance="a:1"}', values: 0x30}
      - {series: 'fabricprobe_clock_offset_seconds{job="j",instance="a:1"}', values: -3x30}
      - {series: 'fabricprobe_config_last_reload_successful{job="j",instance="a:1"}', values: 0x30}
      - {series: 'fabricprobe_probes_total{job="j",instance="a:1",device="d",port="1",rail="0"}', values: 0+1x30}
      - {series: 'fabricprobe_probes_skipped_total{job="j",instance="a:1",device="d",port="1",rail="0",reason="key_mismatch"}', values: 0+9x30}
    alert_rule_test:
      - alertname: FabricprobeNoPorts
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "b:1", node: b, reason: no RDMA device}
            exp_annotations: {summary: "b watches no port: no RDMA device", runbook: "docs/runbook.md#fabricprobenoports", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenoports"}
      - alertname: FabricprobePortNotProbed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: local_setup}
            exp_annotations: {summary: "a d:1 (rail 0) cannot be measured: local_setup", runbook: "docs/runbook.md#fabricprobeportnotprobed", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportnotprobed"}
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: gpu_driver}
            exp_annotations: {summary: "a d:1 (rail 0) cannot be measured: gpu_driver", runbook: "docs/runbook.md#fabricprobeportnotprobed", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportnotprobed"}
      - alertname: FabricprobeExporterStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a}
            exp_annotations: {summary: "a last read its ports 20m 0s ago", runbook: "docs/runbook.md#fabricprobeexporterstuck", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeexporterstuck"}
      - alertname: FabricprobeClockSkew
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a}
            exp_annotations: {summary: "a: the clock is 3s off its peers' clocks", runbook: "docs/runbook.md#fabricprobeclockskew", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeclockskew"}
      - alertname: FabricprobeConfigRejected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a}
            exp_annotations: {summary: "a has a bad configuration on disk, and still runs the old one", runbook: "docs/runbook.md#fabricprobeconfigrejected", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeconfigrejected"}
      - alertname: FabricprobePeerMismatch
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, reason: key_mismatch}
            exp_annotations: {summary: "a: 90% of its probes end in key_mismatch", runbook: "docs/runbook.md#fabricprobepeermismatch", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobepeermismatch"}
      - alertname: FabricprobePeerListDiffers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a}
            exp_annotations: {summary: "a does not have the list of members that the other nodes have", runbook: "docs/runbook.md#fabricprobepeerlistdiffers", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobepeerlistdiffers"}
          - exp_labels: {severity: warning, job: j, instance: "b:1", node: b}
            exp_annotations: {summary: "b does not have the list of members that the other nodes have", runbook: "docs/runbook.md#fabricprobepeerlistdiffers", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobepeerlistdiffers"}

  - name: a sound node during a roll-out, with one peer in three on another key
    interval: 1m
    input_series:
      - *a
      - *peers
      - {series: 'fabricprobe_peer_list_differs{job="j",instance="a:1"}', values: 1x15 0x15}
      - {series: 'fabricprobe_no_ports_info{job="j",instance="a:1",reason="no RDMA device"}', values: 1 1 stale}
      - {series: 'fabricprobe_gpu_not_probed{job="j",instance="a:1",device="d",port="1",rail="0",reason="gpu_busy"}', values: 1x30}
      - {series: 'fabricprobe_last_scan_timestamp_seconds{job="j",instance="a:1"}', values: 0+60x30}
      - {series: 'fabricprobe_clock_offset_seconds{job="j",instance="a:1"}', values: 0.2x30}
      - {series: 'fabricprobe_config_last_reload_successful{job="j",instance="a:1"}', values: 1x30}
      - {series: 'fabricprobe_probes_total{job="j",instance="a:1",device="d",port="1",rail="0"}', values: 0+8x30}
      - {series: 'fabricprobe_probes_skipped_total{job="j",instance="a:1",device="d",port="1",rail="0",reason="key_mismatch"}', values: 0+4x30}
    alert_rule_test:
      - {alertname: FabricprobeNoPorts, eval_time: 22m, exp_alerts: []}
      - {alertname: FabricprobePortNotProbed, eval_time: 22m, exp_alerts: []}
      - {alertname: FabricprobeExporterStuck, eval_time: 22m, exp_alerts: []}
      - {alertname: FabricprobeClockSkew, eval_time: 22m, exp_alerts: []}
      - {alertname: FabricprobeConfigRejected, eval_time: 22m, exp_alerts: []}
      - {alertname: FabricprobePeerMismatch, eval_time: 22m, exp_alerts: []}
      - {alertname: FabricprobePeerListDiffers, eval_time: 22m, exp_alerts: []}
