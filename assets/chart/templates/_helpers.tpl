{{- define "davit.labels" -}}
app.kubernetes.io/name: davit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The flags of `davit run` from .Values.flags, as strings and without the empty ones. */}}
{{- define "davit.flags" -}}
{{- $flags := dict "manager-namespace" .Release.Namespace }}
{{- range $name, $value := .Values.flags }}
  {{- if and (kindIs "float64" $value) (eq (floor $value) $value) }}{{ $value = int64 $value }}{{ end }}
  {{- if not (or (kindIs "invalid" $value) (eq (toString $value) "")) }}
    {{- $_ := set $flags $name (toString $value) }}
  {{- end }}
{{- end }}
{{- toYaml $flags }}
{{- end }}

{{/* The RBAC rules and webhooks of the enabled plugins. */}}
{{- define "davit.needs" -}}
{{- $all := .Files.Get "plugins.yaml" | fromYaml }}
{{- $needs := dict "rules" list "webhooks" list }}
{{- range uniq .Values.plugins }}
  {{- $own := get $all . | default nil | required (printf "plugins: %q is not bundled" .) }}
  {{- $_ := set $needs "rules" (concat $needs.rules $own.rules) }}
  {{- if $.Values.webhooks.enabled }}{{ $_ = set $needs "webhooks" (concat $needs.webhooks $own.webhooks) }}{{ end }}
{{- end }}
{{- toYaml $needs }}
{{- end }}
