python: true
install: [ufw]
steps:
  - {community.general.ufw: {rule: allow, port: 22, proto: tcp}, look: &added ufw show added}
  - {community.general.ufw: {state: enabled, policy: allow, logging: "off"}, look: ufw status verbose}
  - {service_facts: {}, keep: [ansible_facts/services/ufw*]}
  - {community.general.ufw: {rule: allow, src: 10.42.0.0/16, comment: the pods}, look: *added}
  - {community.general.ufw: {rule: deny, route: true, interface_in: eth0, dest: 192.0.2.0/24, port: "2379:2381", proto: tcp, insert: 1}, look: *added}
  - {community.general.ufw: {rule: allow, src: 10.42.0.0/16, delete: true}, look: *added}
  - {community.general.ufw: {state: disabled}, look: ufw status}
