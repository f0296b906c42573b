apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "polyome.metadata" . | nindent 2 }}
data:
  study.toml: {{ toToml .Values.study | quote }}
