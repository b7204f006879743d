apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium}
spec:
  selector: {matchLabels: {k8s-app: cilium}}
  updateStrategy: {{ toJson .Values.updateStrategy }}
  template:
    metadata:
      labels: {k8s-app: cilium}
      {{- if .Values.rollOutCiliumPods }}
      annotations:
        checksum: "{{ include "cilium/templates/config.yaml" . | sha256sum }}"
      {{- end }}
    spec:
      containers:
        - name: cilium-agent
          image: "registry.invalid:5000/cilium:v{{ .Chart.Version }}@sha256:{{ sha256sum .Chart.Version }}"
          {{- if .Values.k8sServiceHost }}
          env:
            - {name: KUBERNETES_SERVICE_HOST, value: "{{ .Values.k8sServiceHost }}"}
            - {name: KUBERNETES_SERVICE_PORT, value: "{{ .Values.k8sServicePort }}"}
          {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cilium-operator}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector: {matchLabels: {name: cilium-operator}}
  template:
    metadata: {labels: {name: cilium-operator}}
    spec: {containers: [{name: cilium-operator, image: registry.invalid/operator}]}
