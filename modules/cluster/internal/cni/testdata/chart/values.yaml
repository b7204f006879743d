# A stand-in for Cilium's chart: a few of its values, and the objects that cilium_install reads.
MTU: 0
kubeProxyReplacement: false
k8sServiceHost: ""
k8sServicePort: ""
routingMode: tunnel
rollOutCiliumPods: false
password: ""
extra: false
gatewayAPI: {enabled: false}
ipam:
  mode: cluster-pool
  operator: {clusterPoolIPv4PodCIDRList: [10.0.0.0/8], clusterPoolIPv4MaskSize: 24}
operator: {replicas: 2}
updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
