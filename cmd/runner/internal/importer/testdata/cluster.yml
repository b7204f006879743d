cluster_name: shop
kubernetes_version: v1.28.15-rancher1-1
ssh_key_path: ~/.ssh/nodes
ssh_agent_auth: false
ssh_cert_path: ""
ignore_docker_version: false
bastion_host: {address: bastion.example.com, user: jump, port: 2200, ssh_key_path: ~/.ssh/jump}
nodes:
  - address: 192.0.2.12
    user: ops
    role: [controlplane]
    hostname_override: API
    docker_socket: /var/run/docker.sock
  - address: 192.0.2.11
    internal_address: 10.0.0.11
    user: ops
    role: [etcd]
    hostname_override: store
    docker_socket: /var/run/docker.sock
  - address: w1.example.com
    port: "2222"
    user: deploy
    role: [worker]
    ssh_key: SECRET-key
    labels: {tier: 1.10, ssd: yes}
    taints:
      - {key: dedicated, value: db, effect: NoSchedule}
network:
  plugin: flannel
  mtu: 0
  options: {flannel_iface: eth1}
authentication:
  strategy: x509
  sans: [kube.example.com]
monitoring: {provider: none}
ingress: {provider: none, default_backend: false}
cloud_provider:
  name: vsphere
  vsphereCloudProvider: {global: {password: SECRET-cloud}}
private_registries:
  - {url: "registry.example.com:5000", user: pull, password: "SECRET-{{ registry }}", is_default: true}
upgrade_strategy:
  max_unavailable_worker: 20%
  drain: true
  node_drain_input: {force: true, timeout: "120", grace_period: -1}
services:
  etcd:
    extra_args: {election-timeout: 5000}
    backup_config:
      interval_hours: 6
      retention: 8
      s3backupconfig: {secret_key: SECRET-s3}
  kube-api:
    service_cluster_ip_range: 10.61.0.0/16
    service_node_port_range: 30000-31000
    always_pull_images: true
    pod_security_configuration: restricted
    event_rate_limit: {enabled: true}
    extra_args: {v: 2}
    extra_args_array:
      service-account-issuer: [https://a.example.com, https://b.example.com]
    extra_binds: ["/etc/oidc:/etc/oidc"]
    audit_log:
      enabled: true
      configuration:
        max_age: 7
        path: /var/log/kube-audit/audit.json
        policy:
          rules: [{level: RequestResponse}]
  kube-controller:
    cluster_cidr: 10.60.0.0/16
    service_cluster_ip_range: 10.61.0.0/16
  kubelet:
    cluster_dns_server: 10.61.0.10
    extra_args: {max-pods: 250}
addons: |
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: banner}
  data: {text: "{{ not a template }}"}
addons_include:
  - namespace.yaml
  - missing.yaml
