"""The Grafana dashboards. `make generate` writes them into the chart."""
