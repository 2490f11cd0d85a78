# Faults of a port or a host.
rule_files: [../../../dashboards/prometheus/rules.yml]
group_eval_order: [fabricprobe.thresholds, fabricprobe]
tests:
  - name: a slow port is named with its rates, outlasts a lost scrape, and resolves
    interval: 1m
    input_series:
      - &a {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1x20}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="d",port="1",rail="0",reason="slow",direction="receive"}', values: 1 1 1 stale 1 1 stale}
      - {series: 'fabricprobe_port_fault_measured_bytes_per_second{job="j",instance="a:1",device="d",port="1",rail="0",reason="slow",direction="receive"}', values: 24e9 24e9 24e9 stale}
      - {series: 'fabricprobe_port_fault_expected_bytes_per_second{job="j",instance="a:1",device="d",port="1",rail="0",reason="slow",direction="receive"}', values: 49e9 49e9 49e9 stale}
    alert_rule_test:
      - {alertname: FabricprobePortFault, eval_time: 0m, exp_alerts: []}
      - alertname: FabricprobePortFault
        eval_time: 1m
        exp_alerts: &slow
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: slow, direction: receive}
            exp_annotations:
              summary: "a d:1 (rail 0): slow on receive, 192Gb/s of 392Gb/s"
              latest_reading: not measured
              runbook: docs/runbook.md#fabricprobeportfault
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportfault
      - {alertname: FabricprobePortFault, eval_time: 3m, exp_alerts: *slow}
      - {alertname: FabricprobePortFault, eval_time: 9m, exp_alerts: []}
      - {alertname: FabricprobePortDown, eval_time: 2m, exp_alerts: []}
      - {alertname: FabricprobePortFlapping, eval_time: 2m, exp_alerts: []}
      - {alertname: FabricprobeGpuPath, eval_time: 2m, exp_alerts: []}
      - {alertname: FabricprobeHostSlow, eval_time: 2m, exp_alerts: []}

  - name: a fault without a rate, on a target with labels of its own
    interval: 1m
    input_series:
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",pod="p",node="a"}', values: 1x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",pod="p",device="d",port="1",rail="0",reason="mtu",direction="both"}', values: 1x5}
    alert_rule_test:
      - alertname: FabricprobePortFault
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: mtu, direction: both}
            exp_annotations:
              summary: "a d:1 (rail 0): mtu in both directions"
              latest_reading: not measured
              runbook: docs/runbook.md#fabricprobeportfault
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportfault

  - name: down, missing, flapping and GPU faults each have their own alert
    interval: 1m
    input_series:
      - *a
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="d",port="1",rail="0",reason="port_down",direction="both"}', values: 1x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="e",port="1",rail="1",reason="port_missing",direction="both"}', values: 1x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",reason="port_missing",direction="both"}', values: 1x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="f",port="1",rail="2",reason="flapping",direction="both"}', values: 1x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="g",port="1",rail="3",reason="gpu_path",direction="transmit"}', values: 1x5}
      - {series: 'fabricprobe_port_fault_measured_bytes_per_second{job="j",instance="a:1",device="g",port="1",rail="3",reason="gpu_path",direction="transmit"}', values: 10e9x5}
      - {series: 'fabricprobe_port_fault_expected_bytes_per_second{job="j",instance="a:1",device="g",port="1",rail="3",reason="gpu_path",direction="transmit"}', values: 49e9x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="h",port="1",rail="4",reason="gpu_slot",direction="both"}', values: 1x5}
    alert_rule_test:
      - {alertname: FabricprobePortFault, eval_time: 2m, exp_alerts: []}
      - alertname: FabricprobePortDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: port_down, direction: both}
            exp_annotations: {summary: "a d:1 (rail 0) is down", runbook: "docs/runbook.md#fabricprobeportdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportdown"}
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: e, port: 1, rail: 1, reason: port_missing, direction: both}
            exp_annotations: {summary: "a e:1 (rail 1) is missing", runbook: "docs/runbook.md#fabricprobeportdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportdown"}
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, reason: port_missing, direction: both}
            exp_annotations: {summary: a has fewer active ports than expected, runbook: "docs/runbook.md#fabricprobeportdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportdown"}
      - alertname: FabricprobePortFlapping
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: f, port: 1, rail: 2, reason: flapping, direction: both}
            exp_annotations: {summary: "a f:1 (rail 2) keeps going down", latest_reading: not measured, runbook: "docs/runbook.md#fabricprobeportflapping", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportflapping"}
      - alertname: FabricprobeGpuPath
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: g, port: 1, rail: 3, reason: gpu_path, direction: transmit}
            exp_annotations: {summary: "a g:1 (rail 3): gpu_path on transmit, 80Gb/s of 392Gb/s", latest_reading: not measured, runbook: "docs/runbook.md#fabricprobegpupath", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobegpupath"}
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: h, port: 1, rail: 4, reason: gpu_slot, direction: both}
            exp_annotations: {summary: "a h:1 (rail 4): gpu_slot in both directions", latest_reading: not measured, runbook: "docs/runbook.md#fabricprobegpupath", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobegpupath"}

  - name: a port that was never cabled, and one that is down for a moment
    interval: 1m
    input_series:
      - *a
      - {series: 'fabricprobe_port_up{job="j",instance="a:1",device="d",port="1",rail="0"}', values: 0x5}
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="e",port="1",rail="1",reason="port_down",direction="both"}', values: _ 1 stale}
    alert_rule_test:
      - {alertname: FabricprobePortDown, eval_time: 2m, exp_alerts: []}

  - name: a slow host
    interval: 1m
    input_series:
      - *a
      - {series: 'fabricprobe_host_fault{job="j",instance="a:1",reason="slow",direction="transmit"}', values: 1x5}
      - {series: 'fabricprobe_port_bandwidth_ratio{job="j",instance="a:1",device="d",port="1",rail="0",direction="transmit"}', values: 0.6x5}
    alert_rule_test:
      - alertname: FabricprobeHostSlow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, reason: slow, direction: transmit}
            exp_annotations:
              summary: "a: every rail is slow on transmit, down to 60% of the expected rate"
              runbook: docs/runbook.md#fabricprobehostslow
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobehostslow

  - name: warnings make a ticket once they have lasted, unless another alert has them
    interval: 1m
    input_series:
      - {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1x20}
      - {series: 'fabricprobe_port_warning{job="j",instance="a:1",device="d",port="1",rail="0",reason="never_reached"}', values: 1x20}
      - {series: 'fabricprobe_port_warning{job="j",instance="a:1",device="e",port="1",rail="1",reason="local_setup"}', values: 1x20}
      - {series: 'fabricprobe_host_warning{job="j",instance="a:1",reason="state_unsaved"}', values: 1x20}
      - {series: 'fabricprobe_host_warning{job="j",instance="a:1",reason="key_mismatch"}', values: 1x20}
    alert_rule_test:
      - {alertname: FabricprobePortWarning, eval_time: 14m, exp_alerts: []}
      - {alertname: FabricprobeHostWarning, eval_time: 14m, exp_alerts: []}
      - alertname: FabricprobePortWarning
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: never_reached}
            exp_annotations: {summary: "a d:1 (rail 0) needs a look: never_reached", latest_reading: not measured, runbook: "docs/runbook.md#fabricprobeportwarning", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportwarning"}
      - alertname: FabricprobeHostWarning
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, reason: state_unsaved}
            exp_annotations: {summary: "a needs a look: state_unsaved", runbook: "docs/runbook.md#fabricprobehostwarning", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobehostwarning"}

  - name: an alert has its port's latest reading, with the source and the age
    interval: 1m
    input_series:
      - *a
      - {series: 'fabricprobe_port_warning{job="j",instance="a:1",device="d",port="1",rail="0",reason="slow_under_load"}', values: 1x20}
      - {series: 'fabricprobe_port_latest_ratio{job="j",instance="a:1",device="d",port="1",rail="0",source="spot_check"}', values: 0.5x20}
      - {series: 'fabricprobe_port_latest_timestamp_seconds{job="j",instance="a:1",device="d",port="1",rail="0",source="spot_check"}', values: 870x20}
    alert_rule_test:
      - alertname: FabricprobePortWarning
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: slow_under_load}
            exp_annotations:
              summary: "a d:1 (rail 0) needs a look: slow_under_load"
              latest_reading: 50% of the expected rate (spot_check), 1m 30s ago
              runbook: docs/runbook.md#fabricprobeportwarning
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportwarning

  - name: an alert names the other end of the cable
    interval: 1m
    input_series:
      - *a
      - {series: 'fabricprobe_port_fault{job="j",instance="a:1",device="d",port="1",rail="0",reason="port_down",direction="both",switch="leaf1",switch_port="swp3"}', values: 1x5}
    alert_rule_test:
      - alertname: FabricprobePortDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, reason: port_down, direction: both, switch: leaf1, switch_port: swp3}
            exp_annotations: {summary: "a d:1 (rail 0) is down; cabled to leaf1 port swp3", runbook: "docs/runbook.md#fabricprobeportdown", runbook_url: "file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportdown"}
