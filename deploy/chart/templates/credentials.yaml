{{- if not .Values.credentialsSecret }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "polyome.metadata" . | nindent 2 }}
data:
  {{- /* An upgrade keeps the set that running pods have. */}}
  {{- with (lookup "v1" "Secret" .Release.Namespace (include "polyome.name" .)).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $authority := genCA "Polyome run authority" 3650 }}
  {{- $member := genSignedCert "polyome" nil (list "polyome") 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $member.Cert }}
  tls.key: {{ b64enc $member.Key }}
  {{- end }}
{{- end }}
