apiVersion: 1
providers:
  - name: kueue-board
    folder: Kueue
    type: file
    options:
      path: /etc/dashboards
