apiVersion: v1
kind: Service
metadata:
  {{- include "scaleenv.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "scaleenv.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: metrics}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "scaleenv.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "scaleenv.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "scaleenv.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: scaleenv
      rules:
        {{- range .Values.targets }}
        {{- $namespace := .namespace | default $.Release.Namespace }}
        {{- $holding := printf "scaleenv_holding{workload_namespace=%q,workload=%q}" $namespace .name }}
        - alert: ScaleenvPolicyDown
          expr: {{ printf "absent(%s)" $holding | quote }}
          for: {{ $.Values.alerts.for }}
          labels: {severity: warning}
          annotations:
            summary: The policy of {{ $namespace }}/{{ .name }} is not scraped. Its HPA scales up on CPU, and never down.
        - alert: ScaleenvPolicyHolding
          expr: {{ printf "avg_over_time(%s[10m]) > 0.5" $holding | quote }}
          for: {{ $.Values.alerts.for }}
          labels: {severity: warning}
          annotations:
            summary: The policy of {{ $namespace }}/{{ .name }} mostly asks for no count. `held` in its log says why.
        {{- end }}
{{- end }}
