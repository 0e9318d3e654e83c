apiVersion: 1
providers:
  - name: MobileKernelBench
    folder: MobileKernelBench
    type: file
    options: { path: /etc/grafana/dashboards }
