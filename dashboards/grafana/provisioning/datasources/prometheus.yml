# Only for a Grafana that has no Prometheus data source yet.
apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      # The scrape interval, from which Grafana derives the window of a rate.
      timeInterval: 30s
