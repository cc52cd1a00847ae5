"""Draws the dashboards with Grafana's own npm components. Optional: it needs Node.js and Chromium."""
