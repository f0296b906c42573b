{{/* Short enough for a pod's host name, which adds the index. */}}
{{- define "polyome.name" -}}
{{- printf "polyome-%s" .Release.Name | replace "." "-" | trunc 58 | trimSuffix "-" -}}
{{- end -}}

{{- define "polyome.selector" -}}
app.kubernetes.io/name: polyome
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "polyome.metadata" -}}
name: {{ include "polyome.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "polyome.selector" . | nindent 2 }}
{{- end -}}
