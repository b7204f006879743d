# What the install, its preflight check and its restart all pass to kubeadm_install.
kubeadm_arguments:
  role: "{{ 'server' if 'servers' in group_names else 'agent' }}"
  cni: "{{ cni | default('cilium') }}"
  kube_proxy: "{{ cni | default('cilium') != 'cilium' or not cilium_kube_proxy_replacement | default(false) | bool }}"
  version: "{{ version | default(omit) }}"
  hold_running: "{{ hold_running | default(omit) }}"
  versions_file: "{{ versions_file | default(omit) }}"
  node_name: "{{ node_name | default(omit) }}"
  node_ip: "{{ node_ip | default(omit) }}"
  node_taints: "{{ node_taints | default(omit) }}"
  api_vip: "{{ api_vip | default(omit) }}"
  api_endpoint: "{{ api_endpoint | default(omit) }}"
  cluster_cidr: "{{ cluster_cidr | default(omit) }}"
  service_cidr: "{{ service_cidr | default(omit) }}"
  tls_san: "{{ tls_san | default(omit) }}"
  feature_gates: "{{ feature_gates | default(omit) }}"
  audit_policy: "{{ audit_policy | default(omit) }}"
  admission_config: "{{ admission_config | default(omit) }}"
  api_server_args: "{{ api_server_args | default(omit) }}"
  controller_manager_args: "{{ controller_manager_args | default(omit) }}"
  scheduler_args: "{{ scheduler_args | default(omit) }}"
  etcd_args: "{{ etcd_args | default(omit) }}"
  kubelet_args: "{{ kubelet_args | default(omit) }}"
  kube_proxy_args: "{{ kube_proxy_args | default(omit) }}"
  kubelet_config: "{{ kubelet_config | default(omit) }}"
  kube_proxy_config: "{{ kube_proxy_config | default(omit) }}"
  containerd_source: "{{ containerd_source | default(omit) }}"
  containerd_version: "{{ containerd_version | default(omit) }}"
  containerd_config: "{{ containerd_config | default(omit) }}"
  nvidia_runtime: "{{ gpu | default(omit) }}"
  artifact_source: "{{ artifact_source | default(omit) }}"
  artifact_download: "{{ artifact_download | default(omit) }}"
  cluster_config: "{{ kubeadm_cluster_config | default(omit) }}"
  schedulable: "{{ kubeadm_schedulable | default(omit) }}"
  images: "{{ kubeadm_images | default(omit) }}"
  ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors | default(omit) }}"
  runc_version: "{{ kubeadm_runc_version | default(omit) }}"
  cni_plugins_version: "{{ kubeadm_cni_plugins_version | default(omit) }}"
  crictl: "{{ kubeadm_crictl | default(omit) }}"
  crictl_version: "{{ kubeadm_crictl_version | default(omit) }}"
  nerdctl: "{{ kubeadm_nerdctl | default(omit) }}"
  nerdctl_version: "{{ kubeadm_nerdctl_version | default(omit) }}"
  timeout: "{{ kubeadm_timeout | default(omit) }}"

# Variables of k3s and RKE2 that kubeadm would ignore, and what to do instead.
kubeadm_unused_variables:
  server_config: use kubeadm_cluster_config
  agent_config: use kubelet_config
  registries: use containerd_config, or copy hosts.toml files to /etc/containerd/certs.d
  embedded_registry: use kubeadm_images to preload images
  secrets_encryption: give the API server an encryption-provider-config through kubeadm_cluster_config
  data_dir: set root in containerd_config
  cluster_token: every join gets a short-lived token of its own
  disable: kubeadm installs only CoreDNS and kube-proxy
  install_method: kubeadm has no install script
