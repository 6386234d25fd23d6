{{- $flags := include "davit.flags" . | fromYaml }}
{{- if has "server" .Values.plugins }}
{{- range without (list "probe-os-image" "probe-image" "registry-url") (hasKey $flags "boot-url" | ternary "probe-image" "") }}
{{- $_ := get $flags . | required (printf "flags.%s is required by the server plugin" .) }}
{{- end }}
{{- end }}
{{- if and (hasKey $flags "boot-url") (not (has "boot" .Values.plugins)) }}
{{- fail "flags.boot-url needs boot among the plugins" }}
{{- end }}
{{- if and (hasKey $flags "firmware-url") (not (has "firmware-images" .Values.plugins)) }}
{{- fail "flags.firmware-url needs firmware-images among the plugins" }}
{{- end }}
{{- $replicas := kindIs "invalid" .Values.replicaCount | ternary .Values.replicas .Values.replicaCount | int }}
{{- $contexts := include "davit.securityContexts" . | fromYaml }}
{{- $ports := .Values.ports }}
{{- $listeners := include "davit.listeners" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ .Release.Name | quote }}
  labels: {{- include "davit.labels" . | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels: {{- include "davit.labels" . | nindent 6 }}
  strategy:
    {{- /* With hostNetwork, a new pod may find no node with free ports until an old pod has left. */}}
    rollingUpdate: {maxSurge: {{ .Values.hostNetwork | ternary 0 1 }}, maxUnavailable: {{ .Values.hostNetwork | ternary 1 0 }}}
  template:
    metadata:
      labels: {{- include "davit.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      # Service links would set environment variables that look like the operator's settings.
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "affinity" "tolerations" "priorityClassName" | merge (dict "imagePullSecrets" .Values.image.pullSecrets) }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "davit.labels" . | nindent 14 }}
      securityContext: {{ toJson $contexts.pod }}
      containers:
        - name: davit
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --leader-elect
            - --leader-election-namespace={{ .Values.leaseNamespace | default .Release.Namespace }}
            - --plugins={{ join "," .Values.plugins | default "none" }}
            - --plugin-dir=/plugins
            - --compile-cache=/cache
            - --blob-cache=/blobs
            - --compile-memory={{ int .Values.memory.compileMiB }}
            - --health-probe-bind-address=:{{ int $ports.health }}
            - --metrics-bind-address=:{{ int $ports.metrics }}
            - --registry-port={{ int $ports.registry }}
            {{- with $listeners.events }}
            - --event-port={{ int . }}
            {{- end }}
            {{- with $listeners.metaldata }}
            - --metaldata-port={{ int . }}
            {{- end }}
            {{- with $listeners.boot }}
            - --boot-port={{ int . }}
            {{- end }}
            {{- with $listeners.firmware }}
            - --firmware-port={{ int . }}
            {{- end }}
            - --dns-bind-address=0.0.0.0:{{ int $ports.dns }}
            {{- if .Values.webhooks.enabled }}
            - --webhook-port={{ int $ports.webhook }}
            - --webhook-cert-path=/certificate
            {{- end }}
            {{- range $name, $value := $flags }}
            - {{ printf "--%s=%s" $name $value | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: ENABLE_WEBHOOKS, value: {{ quote .Values.webhooks.enabled }}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: health, containerPort: {{ int $ports.health }}}
            - {name: metrics, containerPort: {{ int $ports.metrics }}}
            {{- if .Values.webhooks.enabled }}
            - {name: webhook, containerPort: {{ int $ports.webhook }}}
            {{- end }}
            {{- if has "server" .Values.plugins }}
            - {name: registry, containerPort: {{ int $ports.registry }}}
            {{- end }}
            {{- range $name, $port := $listeners }}
            - {name: {{ $name }}, containerPort: {{ int $port }}}
            {{- end }}
            {{- if has "cluster-dns" .Values.plugins }}
            - {name: dns, containerPort: {{ int $ports.dns }}, protocol: UDP}
            - {name: dns-tcp, containerPort: {{ int $ports.dns }}, protocol: TCP}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The pause lets the Services drop the pod from their endpoints before its listeners close.
            preStop:
              sleep: {seconds: 3}
          {{- $memory := .Values.memory }}
          {{- $requests := dict "cpu" (toString .Values.cpu) "memory" (printf "%dMi" (int $memory.operatorMiB)) }}
          {{- $limits := dict "memory" (printf "%dMi" (add $memory.operatorMiB $memory.compileMiB)) }}
          resources: {{ mergeOverwrite (dict "requests" $requests "limits" $limits) (.Values.resources | default dict) | toJson }}
          securityContext: {{ toJson $contexts.container }}
          volumeMounts:
            - {name: plugins, mountPath: /plugins, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: blobs, mountPath: /blobs}
            {{- if .Values.webhooks.enabled }}
            - {name: certificate, mountPath: /certificate, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- $volumes := dict "plugins" .Values.pluginVolume "cache" .Values.cacheVolume }}
        {{- $_ := set $volumes "blobs" (.Values.blobVolume | default (dict "emptyDir" dict)) }}
        {{- range $name, $source := $volumes }}
        {{- /* Helm merges a user's volume source with the default emptyDir, so drop the emptyDir then. */}}
        - {{ gt (len $source) 1 | ternary (omit $source "emptyDir") $source | merge (dict "name" $name) | toJson }}
        {{- end }}
        {{- if .Values.webhooks.enabled }}
        - name: certificate
          secret: {secretName: {{ .Values.webhooks.secret | default (printf "%s-webhook" .Release.Name) | quote }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ .Release.Name | quote }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "davit.labels" . | nindent 6 }}
{{- end }}
