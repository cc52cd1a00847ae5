apiVersion: v2
name: kueue-board
description: What is waiting in Kueue, in what order, why, and for how long, with Grafana dashboards and alerts
type: application
version: 0.2.0
appVersion: "0.2.0"
keywords: [kueue, grafana, prometheus, batch]
annotations:
  licenses: Apache-2.0
