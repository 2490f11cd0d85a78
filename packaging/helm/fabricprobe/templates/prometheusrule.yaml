{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Files.Get "files/rules.yml" | required "files/rules.yml must link to the rules in dashboards/" | fromYaml }}
{{- /* The operator applies an AlertmanagerConfig only to the alerts of its own namespace. */}}
{{- range $rules.groups }}
{{- range .rules }}
{{- if .alert }}{{ $_ := set .labels "namespace" $.Release.Namespace }}{{ end }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{ toJson $rules }}
{{- end }}
