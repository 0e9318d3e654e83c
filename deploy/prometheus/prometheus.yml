global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The API reads its metrics from the database, so this one target covers every worker and phone.
scrape_configs:
  - job_name: mkb
    authorization:
      credentials_file: /run/secrets/metrics.token
    static_configs:
      - targets: ["api:8000"]
