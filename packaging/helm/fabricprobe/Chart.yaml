apiVersion: v2
name: fabricprobe
description: Prometheus exporter that measures RDMA bandwidth between cluster nodes
type: application
version: 0.3.0
appVersion: 0.3.0
