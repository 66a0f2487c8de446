apiVersion: 1
providers:
  - name: fabinspect
    type: file
    options:
      path: /etc/grafana/dashboards
