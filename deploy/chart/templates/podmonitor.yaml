{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "polyome.metadata" . | nindent 2 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "polyome.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: admin
      relabelings:
        - {targetLabel: run, replacement: "{{ .Release.Namespace }}/{{ .Release.Name }}"}
{{- end }}
