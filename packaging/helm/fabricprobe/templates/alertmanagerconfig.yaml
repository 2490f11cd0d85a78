{{- if .Values.prometheusRule.enabled }}
{{- $inhibitions := list }}
{{- range (.Files.Get "files/alertmanager.yml" | fromYaml).inhibit_rules }}
{{- $rule := dict "equal" (.equal | default list) }}
{{- range $side, $texts := dict "sourceMatch" .source_matchers "targetMatch" .target_matchers }}
{{- $matchers := list }}
{{- range $texts }}
{{- $parts := regexReplaceAll `^(\w+)([=!~]+)"(.*)"$` . "${1}\t${2}\t${3}" | split "\t" }}
{{- $matchers = append $matchers (dict "name" $parts._0 "matchType" $parts._1 "value" $parts._2) }}
{{- end }}
{{- $_ := set $rule $side $matchers }}
{{- end }}
{{- $inhibitions = append $inhibitions $rule }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  inhibitRules: {{ toJson $inhibitions }}
{{- end }}
