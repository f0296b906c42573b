# Gives pod 0 a stable name, also before it is ready.
apiVersion: v1
kind: Service
metadata:
  {{- include "polyome.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "polyome.selector" . | nindent 4 }}
  ports:
    - {name: coordinator, port: 7070}
