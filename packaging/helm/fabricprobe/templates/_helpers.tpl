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

{{/*
A pod that cannot be scheduled stalls a roll-out. A node whose NIC or device plugin has failed still lists the resource, with
none of it, and so keeps its pod. If no node lists it, the plugin is still to come.
*/}}
{{- define "fabricprobe.affinity" -}}
{{- $affinity := dict }}
{{- if and .Values.rdma.resource (not .Values.rdma.privileged) (not .Values.nodeSelector) }}
{{- $nodes := (lookup "v1" "Node" "" "").items | default list }}
{{- $without := list }}
{{- range $nodes }}
{{- if not (hasKey (dig "status" "capacity" dict .) $.Values.rdma.resource) }}
{{- $without = append $without (dig "labels" "kubernetes.io/hostname" .metadata.name .metadata) }}
{{- end }}
{{- end }}
{{- if and $without (lt (len $without) (len $nodes)) }}
{{- $term := dict "matchExpressions" (list (dict "key" "kubernetes.io/hostname" "operator" "NotIn" "values" $without)) }}
{{- $affinity = dict "nodeAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" (list $term))) }}
{{- end }}
{{- end }}
{{- toJson $affinity }}
{{- end }}

{{/* It ends with the labels, so that a template can add its own. */}}
{{- define "fabricprobe.metadata" -}}
name: {{ include "fabricprobe.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "fabricprobe.labels" . | nindent 2 }}
{{- end }}
