apiVersion: 1
datasources:
  - name: Kueue
    uid: kueue
    type: yesoreyeram-infinity-datasource
    access: proxy
    url: http://kueue-board:8080
    jsonData:
      auth_method: bearerToken
      allowedHosts: [http://kueue-board:8080/]
      customHealthCheckEnabled: true
      customHealthCheckUrl: /v1/status
      proxy_type: none
      timeoutInSeconds: 30
    secureJsonData:
      bearerToken: $__file{/run/kueue-board/token}
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 5s
