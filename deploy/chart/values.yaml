# Built from deploy/Containerfile. Required.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The study and its settings, as in a study file (docs/settings.md). The data volume is at /data.
study:
  views: {}
  #   mrna: {file: /data/mrna.tsv.gz, network: /data/string.tsv}
  #   mirna: {file: /data/mirna.tsv.gz}
  # clinical: /data/clinical.tsv
  # target: subtype
  # train: {steps: 2000}

# The number of pods, from 1 to 64, among which the views' features are divided. With 0, each view has a pod for each replica.
workers: 0
# Copies of the model, which divide the samples. It must divide `workers`.
replicas: 1
# Above 0, the Job cross-validates instead of training, with the folds shared among this many pods.
cvShards: 0
# Replace the results of an earlier run of this name.
force: false

# GPUs for each pod: 1, or 0 to train on CPUs.
gpus: 1
resources:
  requests: {cpu: "2", memory: 4Gi}

# PersistentVolumeClaims. Both are required, and may be the same one.
data:
  claim: ""
results:
  # Checkpoints and results go to RELEASE/ on it. Every pod mounts it. In training only pod 0 writes.
  claim: ""

# A Secret with ca.crt, tls.crt and tls.key from `polyome credentials`. If empty, the chart makes one.
credentialsSecret: ""

# Pod failures that the Job survives. Preemption and eviction are not counted.
backoffLimit: 6

networkPolicy:
  enabled: true
  # Who may read the admin port.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# For the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}

# A Kueue LocalQueue, which then admits all the pods together.
queue: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}
