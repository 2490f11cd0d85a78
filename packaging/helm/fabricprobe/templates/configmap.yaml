{{- $web := dict "listen" (printf ":%v" .Values.web.port) }}
{{- if .Values.web.tlsSecret }}
{{- $_ := set $web "tls" (dict "cert_file" "tls.crt" "key_file" "tls.key") }}
{{- end }}
{{- if .Values.web.basicAuthSecret }}
{{- $_ := set $web "basic_auth_file" "users" }}
{{- end }}
{{- $peers := printf "%s.%s.svc" (include "fabricprobe.name" .) .Release.Namespace }}
{{- $fixed := dict "peers_dns" $peers "key_file" "key" "web" $web "control" (dict "port" .Values.controlPort) }}
{{- $files := dict }}
{{- range $name, $text := pick .Values "topology" "cabling" }}
{{- if $text }}
{{- $_ := set $fixed (printf "%s_file" $name) $name }}
{{- $_ := set $files $name (b64enc $text) }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
# As they were saved, whatever their encoding.
binaryData: {{ toJson $files }}
data:
  config.yaml: |
    {{- mergeOverwrite (deepCopy .Values.config) $fixed | toYaml | nindent 4 }}
