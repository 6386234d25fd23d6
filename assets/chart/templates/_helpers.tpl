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

{{/* The security contexts. Their defaults are not values, since `helm upgrade --reuse-values` would leave them out. */}}
{{- define "davit.securityContexts" -}}
{{- $pod := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- /* The operator distrusts compiled code that a group may write, so the cache's files must keep their modes. */}}
{{- $_ := set $pod "fsGroupChangePolicy" "OnRootMismatch" }}
{{- if not .Values.clusterChoosesUser }}
{{- range list "runAsUser" "runAsGroup" "fsGroup" }}{{ $_ := set $pod . 65532 }}{{ end }}
{{- end }}
{{- $container := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- range $field, $value := .Values.podSecurityContext }}{{ $_ := set $pod $field $value }}{{ end }}
{{- range $field, $value := .Values.securityContext }}{{ $_ := set $container $field $value }}{{ end }}
{{- toYaml (dict "pod" $pod "container" $container) }}
{{- end }}

{{/* The RBAC rules and webhooks of the enabled plugins. */}}
{{- define "davit.needs" -}}
{{- $all := .Files.Get "plugins.yaml" | fromYaml }}
{{- $needs := dict "rules" list "webhooks" list }}
{{- /* boot reads every Secret, so it gets its rights only once it is turned on. */}}
{{- range without (uniq .Values.plugins) (get .Values.flags "boot-url" | empty | ternary "boot" "") }}
  {{- $own := get $all . | default nil | required (printf "plugins: %q is not bundled" .) }}
  {{- $_ := set $needs "rules" (concat $needs.rules $own.rules) }}
  {{- if $.Values.webhooks.enabled }}{{ $_ = set $needs "webhooks" (concat $needs.webhooks $own.webhooks) }}{{ end }}
{{- end }}
{{- toYaml $needs }}
{{- end }}

{{/* The ports of the optional listeners that are on, by name. */}}
{{- define "davit.listeners" -}}
{{- $ports := dict }}
{{- if and (has "bmc-events" .Values.plugins) (get .Values.flags "event-url") }}
{{- $_ := set $ports "events" (.Values.ports.events | default 10001) }}
{{- end }}
{{- if has "metaldata" .Values.plugins }}
{{- $_ := set $ports "metaldata" (.Values.ports.metaldata | default 10002) }}
{{- end }}
{{- if and (has "boot" .Values.plugins) (get .Values.flags "boot-url") }}
{{- $_ := set $ports "boot" (.Values.ports.boot | default 8082) }}
{{- end }}
{{- if and (has "firmware-images" .Values.plugins) (get .Values.flags "firmware-url") }}
{{- $_ := set $ports "firmware" (.Values.ports.firmware | default 8084) }}
{{- end }}
{{- toYaml $ports }}
{{- end }}

{{/* The paths of the fields that the schema .theirs has and the schema .ours lacks, each followed by a space. */}}
{{- define "davit.lostFields" -}}
{{- $ours := .ours }}
{{- $path := .path }}
{{- if not (get $ours "x-kubernetes-preserve-unknown-fields") }}
{{- range $name, $field := .theirs.properties }}
{{- $own := get ($ours.properties | default dict) $name }}
{{- if $own }}
{{- include "davit.lostFields" (dict "theirs" $field "ours" $own "path" (printf "%s.%s" $path $name)) }}
{{- else if ne $path ".metadata" }}
{{- printf "%s.%s " $path $name }}
{{- end }}
{{- end }}
{{- range $keyword, $inner := pick .theirs "items" "additionalProperties" }}
{{- if kindIs "map" $inner }}
{{- include "davit.lostFields" (dict "theirs" $inner "ours" (get $ours $keyword | default dict) "path" (printf "%s[]" $path)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
