# An example in which one cause gives one notification, and a paused node almost none. Put in your own receivers.
route:
  receiver: ticket
  # Not by node or rail: a dead switch takes down many nodes' ports, and a dead riser several rails of one node.
  group_by: [job, alertname]
  group_wait: 1m
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: ['severity="info"']
      receiver: nobody
    - matchers: ['severity="critical"']
      receiver: page
      # In a shared group, the repair of one cable would page again for the others.
      group_by: [job, alertname, cable]

receivers:
  - name: nobody
  - name: page
    webhook_configs:
      - url: http://127.0.0.1:5001/page
  - name: ticket
    webhook_configs:
      - url: http://127.0.0.1:5001/ticket

inhibit_rules:
  # A paused node, and the links to it. A rejected file stays audible, since a damaged pause.json pauses the node.
  - source_matchers: ['alertname="FabricprobeNodePaused"']
    target_matchers: ['alertname=~"Fabricprobe.+"', 'alertname!="FabricprobeConfigRejected"', 'severity!="info"']
    equal: [job, node]
  - source_matchers: ['alertname="FabricprobeNodePaused"']
    target_matchers: ['alertname="FabricprobeLinkDegraded"']
    equal: [job, peer]

  # The widest fault of a rail.
  - source_matchers: ['alertname="FabricprobeRailDegraded"']
    target_matchers: ['alertname=~"Fabricprobe(SwitchDegraded|LinkDegraded|CoverageStale)"']
    equal: [job, rail]
  - source_matchers: ['alertname="FabricprobeSwitchDegraded"']
    target_matchers: ['alertname="FabricprobeLinkDegraded"']
    equal: [job, rail]

  - source_matchers: ['alertname="FabricprobeAbsent"']
    target_matchers: ['alertname="FabricprobeNodeVanished"']

  # The plainest fault of a port.
  - source_matchers: ['alertname="FabricprobePortFlapping"']
    target_matchers: ['alertname="FabricprobePortDown"']
    equal: [job, node, device, port]
  - source_matchers: ['alertname=~"FabricprobePort(Down|Flapping)"']
    target_matchers: ['alertname="FabricprobePortFault"']
    equal: [job, node, device, port]
  - source_matchers: ['alertname=~"FabricprobePort(Down|Flapping|Fault)"']
    target_matchers: ['alertname=~"Fabricprobe(LinkDegraded|CoverageStale)"']
    equal: [job, node, device, port]
  - source_matchers: ['alertname=~"FabricprobePort(NotProbed|Warning)"', 'reason!~"gpu_.+"']
    target_matchers: ['alertname="FabricprobeCoverageStale"']
    equal: [job, node, device, port]

  # What follows from a fault of the whole node.
  - source_matchers: ['alertname="FabricprobeHostSlow"']
    target_matchers: ['alertname=~"Fabricprobe(PortFault|LinkDegraded)"', 'reason=~"slow|intermittent"']
    equal: [job, node]
  - source_matchers: ['alertname=~"Fabricprobe(PeerMismatch|PeerListDiffers|ClockSkew|ExporterStuck)"']
    target_matchers: ['alertname="FabricprobeCoverageStale"']
    equal: [job, node]
  - source_matchers: ['alertname="FabricprobeClockSkew"']
    target_matchers: ['alertname="FabricprobeExporterStuck"']
    equal: [job, node]
  - source_matchers: ['alertname="FabricprobeConfigRejected"']
    target_matchers: ['alertname=~"Fabricprobe(PeerMismatch|PeerListDiffers)"']
    equal: [job, node]
  - source_matchers: ['alertname="FabricprobePortDown"']
    target_matchers: ['alertname="FabricprobeNoPorts"']
    equal: [job, node]
