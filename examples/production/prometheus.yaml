# A Prometheus for docs/production.md. It scrapes the file metrics.txt in place of a real app.
global:
  scrape_interval: 1s
scrape_configs:
- job_name: app
  metrics_path: /metrics.txt
  static_configs:
  - targets: ["127.0.0.1:8000"]
