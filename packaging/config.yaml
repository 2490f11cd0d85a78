# fabricprobe's configuration. The same file serves every node, and a change applies without a restart.
# Check it with `fabricprobe serve --check-config`. configuration.md, in the documentation, has every key.
#
# As it stands, the exporter watches this node's ports and probes them in loopback. For a cluster, run
# `fabricprobe keygen /etc/fabricprobe/key` once, copy that file to every node, and set these two:

#peers: gpu[001-128]
#key_file: /etc/fabricprobe/key

# Which switch each node is under, to tell a bad port from a bad uplink.
#topology_file: /etc/slurm/topology.conf

# Which ports are the fabric's, and what they should be.
#ports:
#  select: mlx5
#  expected_count: 8
#  expected_rate: 400Gb/s

#probe:
#  operations: [write]
#  pass_ratio: 0.9
#  max_duty: 0.02
#  quiet_period: 30s

#web:
#  listen: ":18520"
#  tls: {cert_file: web.crt, key_file: web.key}
#  basic_auth_file: users
