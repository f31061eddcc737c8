{{- define "scaleenv.selector" -}}
app.kubernetes.io/name: scaleenv
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "scaleenv.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "scaleenv.selector" . | nindent 2 }}
{{- end }}
