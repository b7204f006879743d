steps:
  - {iptables: {chain: INPUT, protocol: udp, destination_port: 8472, source: 192.0.2.0/24, jump: ACCEPT, comment: for the overlay}, look: iptables -S}
  - {iptables: {action: insert, chain: INPUT, protocol: tcp, destination_port: "9345", ctstate: NEW, jump: ACCEPT}, look: iptables -S}
  - {iptables: {chain: DEMO, chain_management: true}, look: iptables -S}
  - {iptables: {chain: DEMO, protocol: tcp, destination_ports: [80, "90:99"], destination: "!192.0.2.1", in_interface: eth0, reject_with: tcp-reset}, look: iptables -S}
  - {iptables: {table: nat, chain: PREROUTING, protocol: tcp, destination_port: 80, jump: REDIRECT, to_ports: 8080}, look: iptables -t nat -S}
  - {iptables: {chain: FORWARD, policy: DROP, ip_version: ipv6}, look: ip6tables -S}
  - {iptables: {chain: INPUT, protocol: tcp, destination_port: "9345", ctstate: NEW, jump: ACCEPT, state: absent}, look: iptables -S}
  - {iptables: {flush: true}, look: iptables -S}
  - {iptables: {chain: DEMO, chain_management: true, state: absent}, look: iptables -S}
