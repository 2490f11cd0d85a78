# Faults for which no port is to blame.
rule_files: [../../../dashboards/prometheus/rules.yml]
group_eval_order: [fabricprobe.thresholds, fabricprobe]
tests:
  - name: a slow rail is one alert, and its links get time to recover after it
    interval: 1m
    input_series:
      - &a {series: 'fabricprobe_node_info{job="j",instance="a:1",node="a"}', values: 1x30}
      - &b {series: 'fabricprobe_node_info{job="j",instance="b:1",node="b"}', values: 1x30}
      - &c {series: 'fabricprobe_node_info{job="j",instance="c:1",node="c"}', values: 1x30}
      - &d {series: 'fabricprobe_node_info{job="j",instance="d:1",node="d"}', values: 1x30}
      - &a_up {series: 'fabricprobe_port_up{job="j",instance="a:1",device="d",port="1",rail="0"}', values: 1x30}
      - &b_up {series: 'fabricprobe_port_up{job="j",instance="b:1",device="d",port="1",rail="0"}', values: 1x30}
      - &c_up {series: 'fabricprobe_port_up{job="j",instance="c:1",device="d",port="1",rail="0"}', values: 1x30}
      - &d_up {series: 'fabricprobe_port_up{job="j",instance="d:1",device="d",port="1",rail="0"}', values: 1x30}
      - &a_fails {series: 'fabricprobe_port_failing_links{job="j",instance="a:1",device="d",port="1",rail="0",blame="unknown"}', values: 3x30}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="b:1",device="d",port="1",rail="0",blame="unknown"}', values: 3x15 0x15}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="c:1",device="d",port="1",rail="0",blame="unknown"}', values: 3x15 0x15}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="d:1",device="d",port="1",rail="0",blame="switch"}', values: 1x15 0x15}
      - &a_ratio {series: 'fabricprobe_port_bandwidth_ratio{job="j",instance="a:1",device="d",port="1",rail="0",direction="transmit"}', values: 0.5x30}
    alert_rule_test:
      - alertname: FabricprobeRailDegraded
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, rail: 0}
            exp_annotations:
              summary: "Rail 0: links fail from 75% of the measurable ports, and no port is to blame; the median port last gave 50% of the expected rate"
              runbook: docs/runbook.md#fabricproberaildegraded
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricproberaildegraded
      - {alertname: FabricprobeSwitchDegraded, eval_time: 15m, exp_alerts: []}
      - {alertname: FabricprobeLinkDegraded, eval_time: 15m, exp_alerts: []}
      - {alertname: FabricprobeRailDegraded, eval_time: 20m, exp_alerts: []}
      - {alertname: FabricprobeLinkDegraded, eval_time: 20m, exp_alerts: []}

  - name: ports that jobs use do not hide a slow rail
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - *a_fails
      - &b_fails {series: 'fabricprobe_port_failing_links{job="j",instance="b:1",device="d",port="1",rail="0",blame="unknown"}', values: 3x30}
      - &c_fails {series: 'fabricprobe_port_failing_links{job="j",instance="c:1",device="d",port="1",rail="0",blame="unknown"}', values: 3x30}
      - *d_up
      - &e_up {series: 'fabricprobe_port_up{job="j",instance="e:1",device="d",port="1",rail="0"}', values: 1x30}
      - &f_up {series: 'fabricprobe_port_up{job="j",instance="f:1",device="d",port="1",rail="0"}', values: 1x30}
      - {series: 'fabricprobe_port_not_probed{job="j",instance="d:1",device="d",port="1",rail="0",reason="busy"}', values: _x9 1x20}
      - {series: 'fabricprobe_port_not_probed{job="j",instance="e:1",device="d",port="1",rail="0",reason="busy"}', values: _x9 1x20}
      - {series: 'fabricprobe_port_not_probed{job="j",instance="f:1",device="d",port="1",rail="0",reason="busy"}', values: _x9 1x20}
    alert_rule_test:
      - {alertname: FabricprobeRailDegraded, eval_time: 8m, exp_alerts: []}
      - alertname: FabricprobeRailDegraded
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, rail: 0}
            exp_annotations:
              summary: "Rail 0: links fail from 100% of the measurable ports, and no port is to blame"
              runbook: docs/runbook.md#fabricproberaildegraded
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricproberaildegraded

  - name: two ports are no rail, and a paused third does not count
    interval: 1m
    input_series: [*a, *b, *c, *a_fails, *b_fails, *c_fails, {series: 'fabricprobe_paused{job="j",instance="c:1"}', values: 1x30}]
    alert_rule_test:
      - {alertname: FabricprobeRailDegraded, eval_time: 10m, exp_alerts: []}

  - name: links to a bad port raise nothing, even though their blame is unknown at first
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - {series: 'fabricprobe_port_failing_links{job="j",instance="a:1",device="d",port="1",rail="0",blame="unknown"}', values: 1 1 0x20}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="b:1",device="d",port="1",rail="0",blame="unknown"}', values: 1 1 0x20}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="c:1",device="d",port="1",rail="0",blame="unknown"}', values: 1 1 0x20}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="a:1",device="d",port="1",rail="0",blame="peer"}', values: 0 0 1x20}
      - {series: 'fabricprobe_link_fault{job="j",instance="a:1",device="d",port="1",rail="0",peer="d",reason="slow",blame="unknown"}', values: 1 1 stale}
      - {series: 'fabricprobe_link_fault{job="j",instance="a:1",device="d",port="1",rail="0",peer="d",reason="slow",blame="peer"}', values: _ _ 1x20}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: a bad switch is one alert, which names a port under it
    interval: 1m
    input_series:
      - *a
      - *b
      - *a_ratio
      - {series: 'fabricprobe_port_failing_links{job="j",instance="a:1",device="d",port="1",rail="0",blame="switch"}', values: 9x20}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="b:1",device="d",port="1",rail="0",blame="switch"}', values: 1x20}
    alert_rule_test:
      - alertname: FabricprobeSwitchDegraded
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, rail: 0}
            exp_annotations:
              summary: "Rail 0: 10 links fail between switches, most of all from a d:1, which last gave 50% of the expected rate"
              runbook: docs/runbook.md#fabricprobeswitchdegraded
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeswitchdegraded
      - {alertname: FabricprobeLinkDegraded, eval_time: 15m, exp_alerts: []}

  - name: a bad path is one alert for all operations, also where the link has no series
    interval: 1m
    input_series:
      - *a
      - *b
      - {series: 'fabricprobe_port_failing_links{job="j",instance="a:1",device="d",port="1",rail="0",blame="path"}', values: 2x20}
      - {series: 'fabricprobe_link_fault{job="j",instance="a:1",device="d",port="1",rail="0",peer="c",peer_device="e",peer_port="1",operation="write",reason="slow",blame="path"}', values: 1x20}
      - {series: 'fabricprobe_link_fault{job="j",instance="a:1",device="d",port="1",rail="0",peer="c",peer_device="e",peer_port="1",operation="send",reason="slow",blame="path"}', values: 1x20}
      - {series: 'fabricprobe_link_bandwidth_bytes_per_second{job="j",instance="a:1",device="d",port="1",rail="0",peer="c"}', values: 24e9x20}
      - {series: 'fabricprobe_link_expected_bytes_per_second{job="j",instance="a:1",device="d",port="1",rail="0",peer="c"}', values: 49e9x20}
      - {series: 'fabricprobe_port_failing_links{job="j",instance="b:1",device="d",port="1",rail="0",blame="path"}', values: 2x20}
    alert_rule_test:
      - alertname: FabricprobeLinkDegraded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: "a:1", node: a, device: d, port: 1, rail: 0, peer: c, peer_device: e, peer_port: 1, reason: slow, blame: path}
            exp_annotations:
              summary: "a d:1 (rail 0) to c e:1: slow, 192Gb/s of 392Gb/s; blame path"
              runbook: docs/runbook.md#fabricprobelinkdegraded
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobelinkdegraded
          - exp_labels: {severity: warning, job: j, instance: "b:1", node: b, device: d, port: 1, rail: 0, blame: path}
            exp_annotations:
              summary: "b d:1 (rail 0) has 2 failing links; blame path"
              runbook: docs/runbook.md#fabricprobelinkdegraded
              runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobelinkdegraded
