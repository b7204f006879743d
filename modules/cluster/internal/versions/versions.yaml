# Defaults and compatibility. A file named by versions_file has this shape, and each entry
# that it has replaces the one here.
format: 1

# What a new cluster gets when "version" is not set.
kubernetes:
  k3s: v1.36.4+k3s1
  rke2: v1.36.3+rke2r1
  kubeadm: v1.36.4

channels:
  k3s: https://update.k3s.io/v1-release/channels
  rke2: https://update.rke2.io/v1-release/channels
  kubeadm: https://dl.k8s.io/release

components:
  cilium: 1.20.5
  calico: 3.32.1
  kube-vip: 1.2.3
  metallb: 0.16.1
  containerd: 2.3.4
  runc: 1.4.3
  cni-plugins: 1.9.1
  crictl: 1.36.0
  nerdctl: 2.2.2

# By minor. kubernetes is the range that upstream tests; the others are lowest versions.
cilium:
  "1.17": {kubernetes: ["1.29", "1.32"], kernel: "5.4", rhel8_kernel: 4.18.0-372, gateway_api: v1.2.0}
  "1.18": {kubernetes: ["1.30", "1.33"], kernel: "5.10", rhel8_kernel: 4.18.0-372, gateway_api: v1.3.0}
  "1.19": {kubernetes: ["1.31", "1.34"], kernel: "5.10", rhel8_kernel: 4.18.0-553, gateway_api: v1.4.0}
  "1.20": {kubernetes: ["1.33", "1.36"], kernel: "5.10", rhel8_kernel: 4.18.0-553, gateway_api: v1.6.1}

# Releases with a known fault, by component or distribution. Using one warns; "values" are the
# Helm values that work around the fault.
known_bad:
  cilium:
    1.20.0:
      problem: the agent and Envoy can spin at full CPU, so envoy.xdsMode is set to split; use a later 1.20 patch
      values: {envoy: {xdsMode: split}}
    1.20.3:
      problem: it is reported to have a Gateway API regression; use 1.20.4 or later
