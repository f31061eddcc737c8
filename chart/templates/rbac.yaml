apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "scaleenv.metadata" . | nindent 2 }}
{{- range .Values.targets }}
{{- $name := printf "%s-%s-%s" $.Release.Name .kind .name }}
{{- $namespace := .namespace | default $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ quote $name }}, namespace: {{ quote $namespace }}}
rules:
  - apiGroups: [apps]
    resources: [{{ printf "%ss/scale" .kind | quote }}]
    resourceNames: [{{ quote .name }}]
    verbs: [get]
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ quote $name }}, namespace: {{ quote $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $.Release.Name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
