global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The API reads its metrics from the database, so this one target covers every worker and phone.
scrape_configs:
  - job_name: mkb
    static_configs:
      - targets: ["api:8000"]
