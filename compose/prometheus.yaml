global:
  scrape_interval: 5s
scrape_configs:
  - job_name: kueue-board
    authorization:
      credentials_file: /run/kueue-board/token
    static_configs:
      - targets: [kueue-board:8080]
