{{- $name := include "fabricprobe.name" . }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.web.tlsSecret) }}
{{- $resources := deepCopy .Values.resources }}
{{- if and .Values.rdma.resource (not .Values.rdma.privileged) }}
{{- $resources = merge $resources (dict "limits" (dict .Values.rdma.resource .Values.rdma.count)) }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "fabricprobe.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "fabricprobe.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "fabricprobe.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: {{ .Values.hostNetwork }}
      dnsPolicy: {{ ternary "ClusterFirstWithHostNet" "ClusterFirst" .Values.hostNetwork }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ include "fabricprobe.affinity" . }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: fabricprobe
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            - name: FABRICPROBE_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: web, containerPort: {{ .Values.web.port }}}
            - {name: control, containerPort: {{ .Values.controlPort }}}
          livenessProbe:
            httpGet: {path: /-/healthy, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: web, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson $resources }}
          {{- if .Values.rdma.privileged }}
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          {{- else }}
          securityContext: {{ toJson .Values.securityContext }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/fabricprobe, readOnly: true}
            - {name: state, mountPath: /var/lib/fabricprobe}
            {{- if .Values.rdma.privileged }}
            - {name: devices, mountPath: /dev/infiniband}
            {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 288  # 0440: the exporter refuses a key that everyone can read
            sources:
              - configMap: {name: {{ $name }}}
              {{- range compact (list (.Values.existingSecret | default $name) .Values.web.tlsSecret .Values.web.basicAuthSecret) | uniq }}
              - secret: {name: {{ quote . }}}
              {{- end }}
        - name: state
          {{- with .Values.stateHostPath }}
          hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if .Values.rdma.privileged }}
        - name: devices
          hostPath: {path: /dev/infiniband}
        {{- end }}
