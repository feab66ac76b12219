# The token comes from: drover web token prometheus --read-only --for prometheus --expires 366d > drover.token
scrape_configs:
  - job_name: drover
    scrape_interval: 15s
    authorization:
      credentials_file: drover.token
    static_configs:
      - targets: ["127.0.0.1:15710"]

rule_files:
  - alerts.yml
