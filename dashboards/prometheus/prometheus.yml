# An example. Change the two addresses.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

scrape_configs:
  - job_name: fabricprobe
    # Any node lists the whole cluster.
    http_sd_configs:
      - url: http://gpu001:18520/api/v1/targets
