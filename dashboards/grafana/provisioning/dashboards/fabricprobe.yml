apiVersion: 1
providers:
  - name: fabricprobe
    folder: fabricprobe
    type: file
    options:
      path: /var/lib/grafana/dashboards/fabricprobe
