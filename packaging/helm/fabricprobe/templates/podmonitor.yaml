{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
    {{- with .Values.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "fabricprobe.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: web
      scheme: {{ ternary "http" "https" (empty .Values.web.tlsSecret) }}
      # A node's series should go on when its pod is replaced.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: labeldrop, regex: pod}
        # The rules take each job for one cluster.
        - action: replace
          targetLabel: job
          replacement: {{ list .Release.Namespace (include "fabricprobe.name" .) | uniq | join "/" | quote }}
      {{- with .Values.podMonitor.endpoint }}{{ toYaml . | nindent 6 }}{{ end }}
{{- end }}
