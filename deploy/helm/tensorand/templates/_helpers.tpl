{{- define "tensorand.name" -}}
{{- $name := contains "tensorand" .Release.Name | ternary .Release.Name (print .Release.Name "-tensorand") -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "tensorand.selector" -}}
app.kubernetes.io/name: tensorand
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tensorand.labels" -}}
{{ include "tensorand.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tensorand.tlsSecret" -}}
{{ .Values.tls.secretName | default (print (include "tensorand.name" .) "-tls") }}
{{- end }}

{{- define "tensorand.tokensSecret" -}}
{{ .Values.tokens.secretName | default (print (include "tensorand.name" .) "-tokens") }}
{{- end }}

{{- define "tensorand.replicated" -}}
{{ if or (gt (int .Values.replicas) 1) .Values.autoscaling.enabled }}true{{ end }}
{{- end }}

{{- define "tensorand.validate" -}}
{{- if and (include "tensorand.replicated" .) (not .Values.postgresql.secretName) }}
{{- fail "postgresql.secretName: is required for several replicas or autoscaling, or they would hand out the same numbers" }}
{{- end }}
{{- if and .Values.tls.clientCertificates (not (and .Values.tls.enabled .Values.tls.secretName)) }}
{{- fail "tls.clientCertificates: needs tls.enabled, and a tls.secretName with ca.crt" }}
{{- end }}
{{- if not (or .Values.insecure (and .Values.tls.enabled (or .Values.tokens.enabled .Values.tls.clientCertificates))) }}
{{- fail "insecure: must be true to run without TLS or without authentication" }}
{{- end }}
{{- range list "config" "drain-delay" "drain-timeout" "health-listen" "insecure" "listen" "metrics-listen" "state" "tls-cert" "tls-client-ca" "tls-key" "tokens" }}
{{- if hasKey $.Values.flags . }}
{{- fail (printf "flags.%s: is set by the chart, from its other values" .) }}
{{- end }}
{{- end }}
{{- end }}
