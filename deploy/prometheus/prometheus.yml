global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# To page people, name your Alertmanager:
# alerting: { alertmanagers: [{ static_configs: [{ targets: ["alertmanager:9093"] }] }] }

scrape_configs:
  - job_name: fabinspect
    authorization:
      credentials_file: ../secrets/http-token
    static_configs:
      - targets: ["agent:8080"]
