format: 1
description: Serves the metrics API, for kubectl top and autoscaling
version: 3.13.1
namespace: kube-system

values:
  # kubeadm's kubelets sign their own certificates, unless serverTLSBootstrap is on.
  kubeletInsecureTLS: "{{ cluster.self_signed_kubelet }}"

skip:
  - if: "{{ 'metrics-server' in cluster.bundled }}"
    because: "{{ cluster.distribution }} brings its own; add {{ cluster.bundled.get('metrics-server') }} to disable to use this one"

chart:
  name: metrics-server
  repository: https://kubernetes-sigs.github.io/metrics-server
  values:
    args: "{{ ['--kubelet-insecure-tls'] if values.kubeletInsecureTLS else [] }}"

images:
  - registry.k8s.io/metrics-server/metrics-server:v0.8.1@sha256:b2d2efaf5ac3b366ed0f839d2412a2c4279d4fc2a2a733f12c52133faed36c41
