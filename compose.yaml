# Grafana with the dashboards, at http://127.0.0.1:3000. See docs/grafana.md.
#   docker compose up                                         the demo
#   KUEUE_BOARD_SOURCE=cluster.json.gz docker compose up      a snapshot
#   KUEUE_BOARD_SOURCE=~/.kube/config docker compose up       a cluster
name: kueue-board

services:
  kueue-board:
    build: .
    pull_policy: build
    entrypoint: [sh, /etc/kueue-board/start.sh]
    command: [--host=0.0.0.0, --port=8080]
    environment:
      SOURCE: ${KUEUE_BOARD_SOURCE:+/mnt/source}
      XDG_STATE_HOME: /var/lib/kueue-board
      KUEUE_BOARD_AUTH: token
      KUEUE_BOARD_TOKEN_FILE: /run/kueue-board/token
    # A kubeconfig is readable by its owner only, whose uid is not known here.
    user: "0"
    cap_drop: [ALL]
    cap_add: [DAC_OVERRIDE]
    security_opt: [no-new-privileges:true]
    volumes:
      - ./compose/start.sh:/etc/kueue-board/start.sh:ro
      - token:/run/kueue-board
      - history:/var/lib/kueue-board
      - type: bind
        source: ${KUEUE_BOARD_SOURCE:-/dev/null}
        target: /mnt/source
        read_only: true
        bind: {create_host_path: false}
    healthcheck:
      # Not /readyz: when the cluster cannot be read, Grafana should still start and say why.
      test: [CMD, python, -c, "from http.client import *; c = HTTPConnection('127.0.0.1:8080'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 5s
      start_period: 5m

  prometheus:
    image: prom/prometheus:v3.5.0
    # The samples stay in the container, which this label replaces when the source changes.
    command: [--config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/tmp/samples, --web.listen-address=0.0.0.0:9090]
    labels:
      kueue-board.source: ${KUEUE_BOARD_SOURCE:-demo}
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - token:/run/kueue-board:ro
    depends_on:
      kueue-board: {condition: service_healthy}

  grafana:
    image: grafana/grafana:12.3.1
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: yesoreyeram-infinity-datasource@3.11.1
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/overview.json
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      # Nobody signs in, so refuse other host names: a web page could point its own at this address.
      GF_SERVER_DOMAIN: 127.0.0.1
      GF_SERVER_ENFORCE_DOMAIN: "true"
      GF_SERVER_ROOT_URL: http://127.0.0.1:${GRAFANA_PORT:-3000}/
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_LOG_LEVEL: warn
    volumes:
      - ./compose/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./compose/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/json:/etc/dashboards:ro
      - token:/run/kueue-board:ro
    depends_on:
      kueue-board: {condition: service_healthy}
      prometheus: {condition: service_started}
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 5m

volumes:
  history:
  token:
