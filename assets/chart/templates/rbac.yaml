{{- $flags := include "davit.flags" . | fromYaml }}
{{- $wanted := concat (.Files.Get "host-rules.yaml" | fromYamlArray) (include "davit.needs" . | fromYaml).rules }}
{{- $_ := set $flags "release-namespace" .Release.Namespace }}
{{- $_ = set $flags "lease-namespace" (.Values.leaseNamespace | default .Release.Namespace) }}

{{- /* Merge the rules: $places maps a namespace, and then a resource and group, to the verbs. */}}
{{- $places := dict }}
{{- range $wanted }}
  {{- $namespace := get $flags (.setting | default "") | default .default | default "" }}
{{- if hasPrefix "$(" $namespace }}{{ $namespace = get $flags (trimAll "$()" $namespace) }}{{ end }}
  {{- $verbs := get $places $namespace | default dict }}
  {{- $key := printf "%s %s" (first .rule.resources) (first .rule.apiGroups) }}
  {{- $_ := set $verbs $key (get $verbs $key | default list | concat .rule.verbs | uniq | sortAlpha) }}
  {{- $_ = set $places $namespace $verbs }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ .Release.Name | quote }}
{{- range $namespace, $verbs := $places }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $.Release.Name }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range $key, $list := $verbs }}
  - {apiGroups: [{{ splitList " " $key | last | quote }}], resources: [{{ splitList " " $key | first }}], verbs: [{{ join ", " $list }}]}
  {{- end }}
  {{- if and (not $namespace) $.Values.extraRules }}
  {{- toYaml $.Values.extraRules | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ $.Release.Namespace | quote }}, name: {{ $.Release.Name | quote }}}
{{- end }}
