image:
  # No image is published. Build packaging/container/Dockerfile, and push it to your registry.
  repository: fabricprobe
  tag: ""  # by default the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Any keys of the configuration file. The chart sets peers_dns, key_file, web and control.port.
config: {}
#  ports: {select: mlx5, expected_count: 8, expected_rate: 400Gb/s}

# The text of a topology file and of a cabling file, with the nodes' Kubernetes names. Give them with --set-file.
topology: ""
cabling: ""

# A Secret that has the cluster key under `key`. Without one, the chart makes a key and keeps it on upgrades.
existingSecret: ""

controlPort: 18521
web:
  port: 18520
  tlsSecret: ""        # of type kubernetes.io/tls
  basicAuthSecret: ""  # with USER:HASH lines under `users`

# With the host's network the exporter sees the jobs' traffic and the ports' own GIDs.
hostNetwork: true

rdma:
  # What the cluster's RDMA device plugin offers. It opens /dev/infiniband to the container.
  resource: rdma/rdma_shared_device_a
  count: 1
  # For a cluster without such a plugin, in place of the resource and of securityContext.
  privileged: false

# IPC_LOCK lifts the runtime's memlock limit, and Kubernetes gives an added capability to user 0 only. Where
# that limit is high enough, set runAsUser: 18520, runAsNonRoot: true and capabilities.add: [].
securityContext:
  runAsUser: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    add: [IPC_LOCK]
podSecurityContext:
  fsGroup: 18520
  seccompProfile: {type: RuntimeDefault}

# A folder on the host in which faults and a pause outlast the pod. Without one they last as long as the pod.
stateHostPath: ""

# No CPU limit: a throttled probe is void.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}

# Without one, each install and upgrade leaves out the nodes that have never offered rdma.resource.
nodeSelector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
podAnnotations: {}
priorityClassName: ""

# These two need the Prometheus Operator. `labels` are what your Prometheus selects them by.
podMonitor:
  enabled: false
  labels: {}
  endpoint:  # also takes tlsConfig and basicAuth
    interval: 15s
prometheusRule:  # with an AlertmanagerConfig, by which one cause gives one notification
  enabled: false
  labels: {}

# One ConfigMap for each Grafana dashboard.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
