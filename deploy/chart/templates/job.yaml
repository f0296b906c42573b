{{- $name := include "polyome.name" . }}
{{- $pods := mul (len .Values.study.views) .Values.replicas }}
{{- if lt $pods 1 }}{{ fail "study.views needs a view, and replicas must be 1 or more" }}{{ end }}
{{- $workers := int .Values.workers }}
{{- if or (lt $workers 0) (gt $workers 64) (mod $workers .Values.replicas) }}{{ fail "workers must be from 0 to 64, and a multiple of replicas" }}{{ end }}
{{- $shards := int .Values.cvShards }}
{{- $pods = $shards | default $workers | default $pods }}
{{- $data := required "data.claim is required" .Values.data.claim }}
{{- $results := required "results.claim is required" .Values.results.claim }}
{{- $resources := deepCopy .Values.resources }}
{{- if .Values.gpus }}{{ $resources = mergeOverwrite $resources (dict "limits" (dict "nvidia.com/gpu" .Values.gpus)) }}{{ end }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "polyome.metadata" . | nindent 2 }}
    {{- with .Values.queue }}
    kueue.x-k8s.io/queue-name: {{ . | quote }}
    {{- end }}
spec:
  completionMode: Indexed
  completions: {{ $pods }}
  parallelism: {{ $pods }}
  backoffLimit: {{ .Values.backoffLimit }}
  {{- if not $shards }}
  # Pod 0 hosts the coordinator. Once it has written the results, no other pod matters.
  successPolicy:
    rules:
      - succeededIndexes: "0"
  {{- end }}
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Stopped by SIGTERM, after saving.
      - action: Ignore
        onExitCodes: {operator: In, values: [143]}
      # A mistake in the files or settings.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      labels:
        {{- include "polyome.selector" . | nindent 8 }}
    spec:
      restartPolicy: Never
      subdomain: {{ $name }}
      automountServiceAccountToken: false
      # Service links would add POLYOME_* variables, which could be taken for settings.
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: polyome
          image: {{ required "image is required" .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [polyome]
          args:
            {{- if $shards }}
            - cv
            - --shards={{ $shards }}
            {{- else }}
            - worker
            - --coordinator={{ $name }}-0.{{ $name }}:7070
            - --listen=$(POD_IP):7071
            - --credentials=/etc/polyome/credentials
            - --replicas={{ .Values.replicas }}
            {{- with $workers }}
            - --workers={{ . }}
            {{- end }}
            {{- end }}
            - /etc/polyome/study/study.toml
            - --out=/results/{{ .Release.Name }}
            - --set=admin.listen=$(POD_IP):9090
            {{- if .Values.gpus }}
            - --set=device=cuda
            {{- end }}
            {{- if .Values.force }}
            - --force
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: coordinator, containerPort: 7070}
            - {name: replicas, containerPort: 7071}
            - {name: admin, containerPort: 9090}
          startupProbe:
            httpGet: {path: /live, port: admin}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /live, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: admin}
            timeoutSeconds: 5
          resources: {{ toJson $resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: study, mountPath: /etc/polyome/study, readOnly: true}
            - {name: credentials, mountPath: /etc/polyome/credentials, readOnly: true}
            # A pod that lists one claim as two volumes never starts.
            - {name: {{ ternary "results" "data" (eq $data $results) }}, mountPath: /data, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: study
          configMap: {name: {{ $name }}}
        - name: credentials
          secret: {secretName: {{ .Values.credentialsSecret | default $name | quote }}, defaultMode: 0440}
        - name: results
          persistentVolumeClaim: {claimName: {{ $results | quote }}}
        {{- if ne $data $results }}
        - name: data
          persistentVolumeClaim: {claimName: {{ $data | quote }}, readOnly: true}
        {{- end }}
