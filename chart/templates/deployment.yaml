{{- if not .Values.targets }}
{{- required "targets: name a workload, as in --set 'targets[0].kind=deployment,targets[0].name=web'" nil }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "scaleenv.metadata" . | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}  # two copies would each keep a count of their own
  selector:
    matchLabels:
      {{- include "scaleenv.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "scaleenv.selector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: policy
          image: {{ required "image: build scaleenv's Dockerfile, and give its name" .Values.image | quote }}
          args:
            - live
            - autoscale
            - {{ quote .Values.agent }}
            - --scenario=/policy/scenario.yaml
            - --context=in-cluster
            - --host=0.0.0.0
            - --serve={{ .Values.port }}
            - {{ printf "--prometheus=%s" .Values.prometheus.url | quote }}
            {{- range .Values.targets }}
            {{- $service := empty .service | ternary "" (printf "%v=" .service) }}
            - {{ printf "--target=%s%s/%s/%s" $service (.namespace | default $.Release.Namespace) .kind .name | quote }}
            {{- end }}
            {{- range $metric, $promql := .Values.queries }}
            - {{ printf "--query=%s=%v" $metric $promql | quote }}
            {{- end }}
            {{- with .Values.timezone }}
            - {{ printf "--timezone=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if .Values.prometheus.tokenSecret }}
          env:
            - {name: SCALEENV_PROMETHEUS_TOKEN_FILE, value: /prometheus/token}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          # It compiles before it listens.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /policy, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.prometheus.tokenSecret }}
            - {name: prometheus, mountPath: /prometheus, readOnly: true}
            {{- end }}
      volumes:
        - name: policy
          configMap: {name: {{ .Values.configMap | default (printf "%s-policy" .Release.Name) | quote }}}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        {{- with .Values.prometheus.tokenSecret }}
        - name: prometheus
          secret: {secretName: {{ quote . }}}
        {{- end }}
