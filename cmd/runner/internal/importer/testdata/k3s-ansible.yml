k3s_cluster:
  children:
    server:
      hosts:
        192.0.2.11:
        cp2:
          ansible_host: 192.0.2.12
          extra_server_args: "{{ shared_args }} --node-name two --node-ip 10.0.0.12"
    agent:
      hosts:
        192.0.2.21:
        192.0.2.22:
          ansible_port: 2222
  vars:
    ansible_port: 22
    ansible_user: ops
    ansible_python_interpreter: /usr/bin/python3
    k3s_version: v1.33.4+k3s1
    token: "SECRET-join"
    api_endpoint: "{{ hostvars[groups['server'][0]]['ansible_host'] | default(groups['server'][0]) }}"
    cluster_context: lab
    shared_args: --disable traefik --cluster-cidr=10.50.0.0/16 --kubelet-arg 'eviction-hard=memory.available<5%'
    extra_server_args: "{{ shared_args }}"
    extra_agent_args: --node-label zone=a --token-file /etc/join
    extra_service_envs: ["HTTPS_PROXY=http://user:SECRET-proxy@proxy.example:3128"]
    extra_manifests: [manifests/traefik.yaml]
    backup_bucket: SECRET-bucket
    server_config_yaml: |
      write-kubeconfig-mode: "0640"
      disable: [servicelb]
      tls-san: [kube.example.com]
      secrets-encryption: yes
      kubelet-arg: [max-pods=200]
    registries_config_yaml: |
      mirrors:
        docker.io:
          endpoint: ["https://mirror.example.com"]
      configs:
        mirror.example.com:
          auth: {username: pull, password: SECRET-registry}
edge:
  hosts:
    192.0.2.22:
    balancer:
