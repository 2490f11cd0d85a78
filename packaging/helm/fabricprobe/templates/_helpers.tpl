{{- define "fabricprobe.name" -}}
{{- $name := ternary .Release.Name (printf "%s-fabricprobe" .Release.Name) (contains "fabricprobe" .Release.Name) -}}
{{ $name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "fabricprobe.selector" -}}
app.kubernetes.io/name: fabricprobe
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fabricprobe.labels" -}}
{{ include "fabricprobe.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* It ends with the labels, so that a template can add its own. */}}
{{- define "fabricprobe.metadata" -}}
name: {{ include "fabricprobe.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "fabricprobe.labels" . | nindent 2 }}
{{- end }}
