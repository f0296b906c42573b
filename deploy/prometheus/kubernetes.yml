# For a Prometheus in the cluster that does not use the Operator; with it, set the chart's podMonitor.enabled.
rule_files: [rules.yml]

scrape_configs:
  - job_name: polyome
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - {role: pod, label: app.kubernetes.io/name=polyome, field: status.phase=Running}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: admin, action: keep}
      - source_labels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_label_app_kubernetes_io_instance]
        separator: /
        target_label: run
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
