apiVersion: v1
kind: ConfigMap
metadata: {name: cilium-config}
data:
  ipam: {{ .Values.ipam.mode }}
  routing-mode: {{ .Values.routingMode }}
  kube-proxy-replacement: "{{ .Values.kubeProxyReplacement }}"
  {{- if eq .Values.ipam.mode "cluster-pool" }}
  cluster-pool-ipv4-cidr: "{{ join " " .Values.ipam.operator.clusterPoolIPv4PodCIDRList }}"
  cluster-pool-ipv4-mask-size: "{{ .Values.ipam.operator.clusterPoolIPv4MaskSize }}"
  {{- end }}
  {{- if .Values.MTU }}
  mtu: "{{ .Values.MTU }}"
  {{- end }}
  {{- if and .Values.gatewayAPI.enabled (.Capabilities.APIVersions.Has "gateway.networking.k8s.io/v1/GatewayClass") }}
  enable-gateway-api: "true"
  {{- end }}
{{- if .Values.password }}
---
apiVersion: v1
kind: Secret
metadata: {name: cilium-password}
stringData:
  password: {{ .Values.password }}
{{- end }}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cilium-extra}
{{- end }}
