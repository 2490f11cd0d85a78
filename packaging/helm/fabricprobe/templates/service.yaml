# Its DNS name is the list of peers.
apiVersion: v1
kind: Service
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # Each change of the list reshuffles the tournament, so a pod stays in it while it restarts.
  publishNotReadyAddresses: true
  selector:
    {{- include "fabricprobe.selector" . | nindent 4 }}
  ports:
    - {name: web, port: {{ .Values.web.port }}}
    - {name: control, port: {{ .Values.controlPort }}}
