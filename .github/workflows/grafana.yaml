name: Grafana
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  dashboards:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: docker compose up --wait
      - run: make test WORKERS=0 ARGS=tests/deploy/in_grafana.py
      - if: failure()
        run: docker compose logs
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: dashboards
          path: build/grafana
