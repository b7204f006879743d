apiVersion: v1
kind: Pod
metadata: {name: web-node2, labels: {web: node2}}
spec:
  nodeSelector: {kubernetes.io/hostname: node2}
  terminationGracePeriodSeconds: 1
  containers:
    - name: web
      image: lab.invalid/busybox:1
      command: [sh, -ec]
      args:
        - |
          mkdir -p /www/cgi-bin
          echo '#!/bin/sh
          printf "Content-Type: text/plain\r\n\r\n%s %s" "$(hostname)" "$REMOTE_ADDR"' >/www/cgi-bin/who
          chmod +x /www/cgi-bin/who
          trap exit TERM # or a reboot waits 90 s for the pod
          httpd -f -p 0.0.0.0:80 -h /www &
          wait
---
apiVersion: v1
kind: Service
metadata: {name: web-node2}
spec: {selector: {web: node2}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Pod
metadata: {name: web-node3, labels: {web: node3}}
spec:
  nodeSelector: {kubernetes.io/hostname: node3}
  terminationGracePeriodSeconds: 1
  containers:
    - name: web
      image: lab.invalid/busybox:1
      command: [sh, -ec]
      args:
        - |
          mkdir -p /www/cgi-bin
          echo '#!/bin/sh
          printf "Content-Type: text/plain\r\n\r\n%s %s" "$(hostname)" "$REMOTE_ADDR"' >/www/cgi-bin/who
          chmod +x /www/cgi-bin/who
          trap exit TERM # or a reboot waits 90 s for the pod
          httpd -f -p 0.0.0.0:80 -h /www &
          wait
---
apiVersion: v1
kind: Service
metadata: {name: web-node3}
spec: {selector: {web: node3}, ports: [{port: 80}]}
