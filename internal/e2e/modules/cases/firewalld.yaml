python: true
long: true
install: [firewalld]
steps:
  - before: systemctl start firewalld
    ansible.posix.firewalld: {port: 2379-2381/tcp, zone: internal, state: enabled, permanent: true, immediate: true}
    look: &internal firewall-cmd --zone=internal --list-ports; cat /etc/firewalld/zones/internal.xml
  - {ansible.posix.firewalld: {source: 10.42.0.0/16, zone: internal, state: enabled, permanent: true}, look: *internal}
  - {ansible.posix.firewalld: {service: https, state: enabled}, look: firewall-cmd --list-services}
  - {ansible.posix.firewalld: {port: 2379-2381/tcp, zone: internal, state: disabled, permanent: true, immediate: true}, look: *internal}
  - {ansible.posix.firewalld: {zone: demo, state: present, permanent: true}, look: ls /etc/firewalld/zones/demo.xml}
  - before: systemctl disable --now firewalld
    ansible.posix.firewalld: {masquerade: true, zone: demo, state: enabled, permanent: true, offline: true}
    look: cat /etc/firewalld/zones/demo.xml
