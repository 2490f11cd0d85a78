{{- if not .Values.existingSecret }}
{{- $old := lookup "v1" "Secret" .Release.Namespace (include "fabricprobe.name" .) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
data:
  key: {{ dig "data" "key" (randBytes 32 | sha256sum | b64enc) $old | quote }}
{{- end }}
