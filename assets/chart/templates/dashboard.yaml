{{- if .Values.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ .Release.Name }}-dashboard
  labels: {{- include "davit.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  davit.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
