{{- if .Values.webhooks.enabled }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $authority := "" }}
{{- if .Values.webhooks.secret }}
{{- $authority = .Values.webhooks.caBundle | required "webhooks.secret needs webhooks.caBundle" | b64enc }}
{{- else if .Values.webhooks.certManager }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: {{ quote .Release.Namespace }}, name: {{ $name }}}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: {{ quote .Release.Namespace }}, name: {{ $name }}}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ $host }}]
  issuerRef: {name: {{ $name }}}
{{- else }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
{{- $ca := genCA $name 3650 }}
{{- $issued := genSignedCert $host nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
metadata: {namespace: {{ quote .Release.Namespace }}, name: {{ $name }}}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- with (include "davit.needs" . | fromYaml).webhooks }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $.Release.Name | quote }}
  {{- if not $authority }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  {{- range . }}
  {{- $_ := merge .clientConfig.service (dict "namespace" $.Release.Namespace "name" $name) }}
  {{- if $authority }}{{ $_ = set .clientConfig "caBundle" $authority }}{{ end }}
  {{- list . | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
