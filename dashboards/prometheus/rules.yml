# Rules for fabricprobe, for Prometheus 2.42 or later. Each scrape job is one cluster, and may have any name.
# docs/monitoring.md has the set-up, and docs/runbook.md a section for each alert.
groups:
  # Every number that an alert compares with. What counts as slow is the exporter's probe.pass_ratio.
  - name: fabricprobe.thresholds
    rules:
      # A rail is at fault when more than this share of its measurable ports fail and no port is to blame...
      - record: threshold:fabricprobe_rail_failing:ratio
        expr: vector(0.5)
      # ...and at least this many. Two ports that fail may be one bad cable.
      - record: threshold:fabricprobe_rail_failing:ports
        expr: vector(3)
      - record: threshold:fabricprobe_reading_age:seconds
        expr: vector(3600)
      - record: threshold:fabricprobe_scan_age:seconds
        expr: vector(120)
      - record: threshold:fabricprobe_clock_offset:seconds
        expr: vector(1)
      # Of a node's probes, refused over key or version. The peers of one odd node among four see a third.
      - record: threshold:fabricprobe_refused:ratio
        expr: vector(0.4)
      # Of the nodes. One alone never counts.
      - record: threshold:fabricprobe_paused:ratio
        expr: vector(0.1)
      # How long a node that was paused and then switched off still counts as paused.
      - record: threshold:fabricprobe_pause_memory:seconds
        expr: vector(86400)

  # One group, so that each rule sees what those above it have just recorded.
  - name: fabricprobe
    rules:
      # Each target's node name. It is kept while the target is down, and is the address if it has never been up.
      # Other exporters may share the job, and then a target that has never been up could be one of theirs.
      - record: instance:fabricprobe_node:info
        expr: |
          max by (job, instance, node) (fabricprobe_node_info)
          or on (job, instance)
          topk by (job, instance) (1, max by (job, instance, node) (last_over_time(fabricprobe_node_info[1h])) and on (job, instance) up == 0)
          or on (job, instance)
          topk by (job, instance) (1, last_over_time(instance:fabricprobe_node:info[1h]) and on (job, instance) up == 0)
          or on (job, instance)
          label_replace(
            group by (job, instance) (
              up == 0
              and on (job) fabricprobe_node_info
              unless on (job) (up == 1 unless on (job, instance) fabricprobe_node_info)
            ), "node", "$1", "instance", "(.*)")

      - record: instance:fabricprobe_paused:last_seen_seconds
        expr: |
          time() * max by (job, instance) (fabricprobe_paused == 1) * on (job, instance) group_left (node) instance:fabricprobe_node:info
          or on (job, instance) (
            last_over_time(instance:fabricprobe_paused:last_seen_seconds[5m]) > time() - scalar(threshold:fabricprobe_pause_memory:seconds)
            and on (job, instance) up == 0
            unless on (job, instance) last_over_time(fabricprobe_paused[5m]) == 0
          )

      # A node that no longer answers has not been repaired, so it keeps its faults. Once its target has gone, for an hour.
      - record: port:fabricprobe_fault:info
        expr: |
          max by (job, instance, device, port, rail, reason, direction, switch, switch_port) (fabricprobe_port_fault)
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
          or (port:fabricprobe_fault:info unless on (job, node) fabricprobe_node_info and on (job, instance) last_over_time(up[1h]))

      # Several nodes report each cable, and may know its near switch by different addresses.
      - record: cable:fabricprobe_fault:info
        expr: |
          topk by (job, cable) (1, count by (job, cable, rail, reason, where) (fabricprobe_cable_fault))

      # Failing links for which no port is to blame. A paused node's verdicts only age, so they do not count.
      - record: port:fabricprobe_fabric_failing_links:sum
        expr: |
          sum by (job, instance, device, port, rail, blame) (fabricprobe_port_failing_links{blame=~"path|switch|unknown"} > 0)
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
          unless on (job, instance) instance:fabricprobe_paused:last_seen_seconds

      # Ports that jobs use cannot show slowness, so they count only if they fail.
      - record: rail:fabricprobe_failing_ports:ratio
        expr: |
          count by (job, rail) (port:fabricprobe_fabric_failing_links:sum{blame="unknown"})
          / count by (job, rail) (
            port:fabricprobe_fabric_failing_links:sum{blame="unknown"}
            or on (job, instance, device, port)
            (fabricprobe_port_up == 1 unless on (job, instance, device, port) fabricprobe_port_not_probed)
          )

      - record: rail:fabricprobe_fault:ratio
        expr: |
          rail:fabricprobe_failing_ports:ratio > scalar(threshold:fabricprobe_rail_failing:ratio)
          and count by (job, rail) (port:fabricprobe_fabric_failing_links:sum{blame="unknown"})
            >= scalar(threshold:fabricprobe_rail_failing:ports)

      # The fleet dashboard's graphs read only these, so their cost does not grow with the fleet.
      - record: rail:fabricprobe_bandwidth_ratio:min
        expr: min by (job, rail) (fabricprobe_port_bandwidth_ratio)
      - record: rail:fabricprobe_bandwidth_ratio:median
        expr: quantile by (job, rail) (0.5, fabricprobe_port_bandwidth_ratio)
      - record: rail:fabricprobe_reading_age_seconds:max
        expr: time() - min by (job, rail) (fabricprobe_port_last_bandwidth_probe_timestamp_seconds)
      - record: job:fabricprobe_failing_links:sum
        expr: sum by (job, blame) (fabricprobe_port_failing_links)
      - record: job:fabricprobe_port_faults:count
        expr: count by (job, reason) (fabricprobe_port_fault)
      - record: job:fabricprobe_ports:count
        expr: |
          count by (job, reason) (
            fabricprobe_port_not_probed
            or on (job, instance, device, port) label_replace(fabricprobe_port_up, "reason", "probed", "", "")
          )

      # The exporter has confirmed each fault already. `for` only lets one cause show all of its symptoms, with
      # causes ahead of symptoms, and `keep_firing_for` bridges a lost scrape or a restart.
      - alert: FabricprobePortFault
        expr: port:fabricprobe_fault:info{reason!~"port_down|port_missing|flapping|gpu_path|gpu_slot"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}): {{ $labels.reason }}
            {{ if eq $labels.direction "both" }}in both directions{{ else }}on {{ $labels.direction }}{{ end }}
            {{- $fault := printf "{job=%q,instance=%q,device=%q,port=%q,reason=%q,direction=%q}" $labels.job $labels.instance $labels.device $labels.port $labels.reason $labels.direction }}
            {{- with printf "8 * last_over_time(fabricprobe_port_fault_measured_bytes_per_second%s[5m])" $fault | query }}, {{ first . | value | humanize }}b/s
            {{- with printf "8 * last_over_time(fabricprobe_port_fault_expected_bytes_per_second%s[5m])" $fault | query }} of {{ first . | value | humanize }}b/s{{ end }}{{ end }}
            {{- if $labels.switch }}; cabled to {{ $labels.switch }} port {{ $labels.switch_port }}{{ end }}
          latest_reading: &latest_reading >-
            {{- $port := printf "{job=%q,instance=%q,device=%q,port=%q}" $labels.job $labels.instance $labels.device $labels.port }}
            {{- with printf "fabricprobe_port_latest_ratio%s" $port | query }}{{ first . | value | humanizePercentage }} of the expected rate
            ({{ first . | label "source" }}),
            {{ printf "round(time() - fabricprobe_port_latest_timestamp_seconds%s)" $port | query | first | value | humanizeDuration }} ago
            {{- else }}not measured{{ end }}
          runbook: docs/runbook.md#fabricprobeportfault
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportfault

      - alert: FabricprobePortDown
        expr: port:fabricprobe_fault:info{reason=~"port_down|port_missing"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.node }} {{ if $labels.device }}{{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}) is
            {{ if eq $labels.reason "port_down" }}down{{ else }}missing{{ end }}{{ else }}has fewer active ports than expected{{ end }}
            {{- if $labels.switch }}; cabled to {{ $labels.switch }} port {{ $labels.switch_port }}{{ end }}
            {{- with printf "sum(fabricprobe_left_in_service{job=%q}) > 0" $labels.job | query }}; {{ first . | value }} nodes with faults were left in service{{ end }}
          runbook: docs/runbook.md#fabricprobeportdown
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportdown

      - alert: FabricprobePortFlapping
        expr: port:fabricprobe_fault:info{reason="flapping"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}) keeps going down{{ if $labels.switch }}; cabled to {{ $labels.switch }} port {{ $labels.switch_port }}{{ end }}"
          latest_reading: *latest_reading
          runbook: docs/runbook.md#fabricprobeportflapping
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportflapping

      - alert: FabricprobeGpuPath
        expr: port:fabricprobe_fault:info{reason=~"gpu_path|gpu_slot"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}): {{ $labels.reason }}
            {{ if eq $labels.direction "both" }}in both directions{{ else }}on {{ $labels.direction }}{{ end }}
            {{- $fault := printf "{job=%q,instance=%q,device=%q,port=%q,reason=%q,direction=%q}" $labels.job $labels.instance $labels.device $labels.port $labels.reason $labels.direction }}
            {{- with printf "8 * last_over_time(fabricprobe_port_fault_measured_bytes_per_second%s[5m])" $fault | query }}, {{ first . | value | humanize }}b/s
            {{- with printf "8 * last_over_time(fabricprobe_port_fault_expected_bytes_per_second%s[5m])" $fault | query }} of {{ first . | value | humanize }}b/s{{ end }}{{ end }}
            {{- if $labels.switch }}; cabled to {{ $labels.switch }} port {{ $labels.switch_port }}{{ end }}
          latest_reading: *latest_reading
          runbook: docs/runbook.md#fabricprobegpupath
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobegpupath

      - alert: FabricprobeHostSlow
        expr: |
          max by (job, instance, reason, direction) (fabricprobe_host_fault)
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.node }}: every rail is slow
            {{ if eq $labels.direction "both" }}in both directions{{ else }}on {{ $labels.direction }}{{ end }}
            {{- with printf "min(fabricprobe_port_bandwidth_ratio{job=%q,instance=%q})" $labels.job $labels.instance | query }}, down to
            {{ first . | value | humanizePercentage }} of the expected rate{{ end }}
          runbook: docs/runbook.md#fabricprobehostslow
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobehostslow

      - alert: FabricprobeRailDegraded
        expr: rail:fabricprobe_fault:ratio
        for: 3m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            Rail {{ $labels.rail }}: links fail from {{ $value | humanizePercentage }} of the measurable ports, and no port is to blame
            {{- with printf "rail:fabricprobe_bandwidth_ratio:median{job=%q,rail=%q}" $labels.job $labels.rail | query }}; the median port last gave
            {{ first . | value | humanizePercentage }} of the expected rate{{ end }}
          runbook: docs/runbook.md#fabricproberaildegraded
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricproberaildegraded

      - alert: FabricprobeCableFault
        expr: group by (job, cable) (fabricprobe_cable_fault{reason!="withdrawn"})
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: &cable_summary >-
            {{ with printf "topk(1, last_over_time(cable:fabricprobe_fault:info{job=%q,cable=%q}[5m]))" $labels.job $labels.cable | query }}
            {{- $cable := (first .).Labels }}Rail {{ $cable.rail }}, {{ $cable.where }}: {{ $cable.reason }}{{ end }}
          runbook: docs/runbook.md#fabricprobecablefault
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobecablefault

      - alert: FabricprobeUplinkWithdrawn
        expr: |
          group by (job, cable) (fabricprobe_cable_fault{reason="withdrawn"})
          unless group by (job, cable) (fabricprobe_cable_fault{reason!="withdrawn"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: *cable_summary
          runbook: docs/runbook.md#fabricprobeuplinkwithdrawn
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeuplinkwithdrawn

      # Every port on the rail may have a failing link to the bad switch, but those under it have the most.
      - alert: FabricprobeSwitchDegraded
        expr: |
          sum by (job, rail) (port:fabricprobe_fabric_failing_links:sum{blame="switch"})
          unless on (job, rail) rail:fabricprobe_fault:ratio
          unless on (job, rail) fabricprobe_cable_fault{reason!="withdrawn"}
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            Rail {{ $labels.rail }}: {{ $value }} links fail between switches
            {{- with printf "topk(1, port:fabricprobe_fabric_failing_links:sum{job=%q,rail=%q,blame='switch'})" $labels.job $labels.rail | query }}
            {{- $worst := (first .).Labels }}, most of all from {{ $worst.node }} {{ $worst.device }}:{{ $worst.port }}
            {{- with printf "min(fabricprobe_port_bandwidth_ratio{job=%q,instance=%q,device=%q,port=%q})" $worst.job $worst.instance $worst.device $worst.port | query }}, which last gave
            {{ first . | value | humanizePercentage }} of the expected rate{{ end }}{{ end }}
          runbook: docs/runbook.md#fabricprobeswitchdegraded
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeswitchdegraded

      # In a large cluster a failing link may have no series, and then the port's count stands in for it.
      - alert: FabricprobeLinkDegraded
        expr: |
          (
            max by (job, instance, device, port, rail, peer, peer_device, peer_port, reason, blame) (fabricprobe_link_fault{blame=~"path|unknown"})
            * on (job, instance) group_left (node) instance:fabricprobe_node:info
            or on (job, instance, device, port, blame) port:fabricprobe_fabric_failing_links:sum{blame=~"path|unknown"}
          )
          unless on (job, rail) rail:fabricprobe_fault:ratio
          unless on (job, rail) fabricprobe_cable_fault{reason!="withdrawn"}
        for: 10m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }})
            {{ if $labels.peer }}to {{ $labels.peer }} {{ $labels.peer_device }}:{{ $labels.peer_port }}: {{ $labels.reason }}{{ else }}has {{ $value }} failing links{{ end }}
            {{- if eq $labels.reason "slow" }}
            {{- $link := printf "{job=%q,instance=%q,device=%q,port=%q,peer=%q}" $labels.job $labels.instance $labels.device $labels.port $labels.peer }}
            {{- with printf "8 * min(fabricprobe_link_bandwidth_bytes_per_second%s)" $link | query }}, {{ first . | value | humanize }}b/s
            {{- with printf "8 * min(fabricprobe_link_expected_bytes_per_second%s)" $link | query }} of {{ first . | value | humanize }}b/s{{ end }}{{ end }}{{ end -}}
            ; blame {{ $labels.blame }}
          runbook: docs/runbook.md#fabricprobelinkdegraded
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobelinkdegraded

      - alert: FabricprobeExporterDown
        expr: instance:fabricprobe_node:info and on (job, instance) up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: the exporter at {{ $labels.instance }} does not answer"
          runbook: docs/runbook.md#fabricprobeexporterdown
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeexporterdown

      # By name, since a pod comes back at another address.
      - alert: FabricprobeNodeVanished
        expr: |
          group by (job, node) (last_over_time(fabricprobe_node_info[1h]))
          unless on (job, node) instance:fabricprobe_node:info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} is no longer among Prometheus's targets"
          runbook: docs/runbook.md#fabricprobenodevanished
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenodevanished

      - alert: FabricprobeLeftInService
        expr: instance:fabricprobe_node:info and on (job, instance) fabricprobe_left_in_service == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} has a fault, and still takes jobs"
          runbook: docs/runbook.md#fabricprobeleftinservice
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeleftinservice

      # It names no node, so no pause mutes it.
      - alert: FabricprobeFleetPaused
        expr: |
          avg by (job) (fabricprobe_paused) >= scalar(threshold:fabricprobe_paused:ratio)
          and sum by (job) (fabricprobe_paused) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes are paused, and their alerts are muted"
          runbook: docs/runbook.md#fabricprobefleetpaused
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobefleetpaused

      - alert: FabricprobeAbsent
        expr: absent(instance:fabricprobe_node:info)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Prometheus knows of no fabricprobe exporter
          runbook: docs/runbook.md#fabricprobeabsent
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeabsent

      - alert: FabricprobeExporterStuck
        expr: |
          (time() - max by (job, instance) (fabricprobe_last_scan_timestamp_seconds) > scalar(threshold:fabricprobe_scan_age:seconds))
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} last read its ports {{ $value | humanizeDuration }} ago"
          runbook: docs/runbook.md#fabricprobeexporterstuck
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeexporterstuck

      - alert: FabricprobeNoPorts
        expr: |
          max by (job, instance, reason) (fabricprobe_no_ports_info)
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} watches no port: {{ $labels.reason }}"
          runbook: docs/runbook.md#fabricprobenoports
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenoports

      - alert: FabricprobePortNotProbed
        expr: |
          max by (job, instance, device, port, rail, reason) (
            fabricprobe_port_not_probed{reason=~"local_setup|unsupported|rate_unknown|traffic_unknown"}
            or fabricprobe_gpu_not_probed{reason=~"gpu_unsupported|gpu_driver"}
          ) * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}) cannot be measured: {{ $labels.reason }}"
          runbook: docs/runbook.md#fabricprobeportnotprobed
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportnotprobed

      # The reasons that are left out here and in the next rule have alerts of their own.
      - alert: FabricprobePortWarning
        expr: |
          fabricprobe_port_warning{reason!~"local_setup|unsupported|rate_unknown|traffic_unknown"}
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}) needs a look: {{ $labels.reason }}{{ if $labels.switch }}; cabled to {{ $labels.switch }} port {{ $labels.switch_port }}{{ end }}"
          latest_reading: *latest_reading
          runbook: docs/runbook.md#fabricprobeportwarning
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeportwarning

      - alert: FabricprobeHostWarning
        expr: |
          fabricprobe_host_warning{reason!~"key_mismatch|version_mismatch|not_listed|config_rejected"}
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} needs a look: {{ $labels.reason }}"
          runbook: docs/runbook.md#fabricprobehostwarning
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobehostwarning

      # A port that has never been measured has the value 0. Jobs, here or at every peer, are no cause for alarm;
      # nor is a node without peers, or one that takes light probes only.
      - alert: FabricprobeCoverageStale
        expr: |
          max by (job, instance, device, port, rail) (
            (
              time() - fabricprobe_port_last_bandwidth_probe_timestamp_seconds > scalar(threshold:fabricprobe_reading_age:seconds)
              or (0 * fabricprobe_port_up unless fabricprobe_port_last_bandwidth_probe_timestamp_seconds)
            )
            and fabricprobe_port_up == 1
            and on (job, instance) fabricprobe_peers > 0
            unless on (job, instance) fabricprobe_link_pass{operation="light"}
            unless on (job, instance, device, port) fabricprobe_port_not_probed{reason=~"busy|paused"}
            unless on (job, instance, device, port) rate(fabricprobe_probes_skipped_total{reason="busy"}[5m]) > 0
          ) * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.node }} {{ $labels.device }}:{{ $labels.port }} (rail {{ $labels.rail }}) is idle, and has had no bandwidth reading
            {{ if $value }}for {{ $value | humanizeDuration }}{{ else }}yet{{ end }}
          runbook: docs/runbook.md#fabricprobecoveragestale
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobecoveragestale

      - alert: FabricprobeClockSkew
        expr: |
          (max by (job, instance) (abs(fabricprobe_clock_offset_seconds)) > scalar(threshold:fabricprobe_clock_offset:seconds))
          * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: the clock is {{ $value | humanizeDuration }} off its peers' clocks"
          runbook: docs/runbook.md#fabricprobeclockskew
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeclockskew

      - alert: FabricprobePeerMismatch
        expr: |
          (
            sum by (job, instance, reason) (rate(fabricprobe_probes_skipped_total{reason=~"key_mismatch|version_mismatch"}[5m]))
            / on (job, instance) group_left () (
              sum by (job, instance) (rate(fabricprobe_probes_skipped_total{reason=~"key_mismatch|version_mismatch"}[5m]))
              + sum by (job, instance) (rate(fabricprobe_probes_total[5m]))
            ) > scalar(threshold:fabricprobe_refused:ratio)
          ) * on (job, instance) group_left (node) instance:fabricprobe_node:info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }}: {{ $value | humanizePercentage }} of its probes end in {{ $labels.reason }}"
          runbook: docs/runbook.md#fabricprobepeermismatch
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobepeermismatch

      - alert: FabricprobePeerListDiffers
        expr: |
          instance:fabricprobe_node:info
          and on (job, instance) (fabricprobe_peer_list_differs == 1 or (fabricprobe_peers == 0 and on (job) fabricprobe_peers > 0))
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} does not have the list of members that the other nodes have"
          runbook: docs/runbook.md#fabricprobepeerlistdiffers
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobepeerlistdiffers

      - alert: FabricprobeConfigRejected
        expr: instance:fabricprobe_node:info and on (job, instance) fabricprobe_config_last_reload_successful == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} has a bad configuration on disk, and still runs the old one"
          runbook: docs/runbook.md#fabricprobeconfigrejected
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobeconfigrejected

      # Sent to nobody. Alertmanager uses it to mute the node, and through `peer` the links to it.
      - alert: FabricprobeNodePaused
        expr: label_replace(instance:fabricprobe_paused:last_seen_seconds, "peer", "$1", "node", "(.*)")
        # Outlasts the alerts that it mutes, which linger after a repair.
        keep_firing_for: 5m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.node }} is paused"
          runbook: docs/runbook.md#fabricprobenodepaused
          runbook_url: file:///usr/share/doc/fabricprobe/runbook.md#fabricprobenodepaused
