{{- if .Values.networkPolicy.enabled }}
{{- $run := dict "matchLabels" (include "polyome.selector" . | fromYaml) | toJson }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "polyome.metadata" . | nindent 2 }}
spec:
  podSelector: {{ $run }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {{ $run }}}]
      ports: [{port: 7070}, {port: 7071}]
    {{- with .Values.networkPolicy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: 9090}]
    {{- end }}
  egress:
    - to: [{podSelector: {{ $run }}}]
      ports: [{port: 7070}, {port: 7071}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
