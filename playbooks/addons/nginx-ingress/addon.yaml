# This is F5's controller. The Kubernetes project's ingress-nginx is retired and gets no security fixes.
format: 1
description: The NGINX ingress controller, by F5
version: 2.6.4
namespace: nginx-ingress

skip:
  - if: "{{ cluster.distribution == 'rke2' and 'rke2-ingress-nginx' not in cluster.disabled }}"
    because: RKE2's own controller may have the ingress class nginx; add rke2-ingress-nginx to disable to use this one

chart:
  name: nginx-ingress
  repository: https://helm.nginx.com/stable
  values:
    controller:
      telemetryReporting: {enable: false}

images:
  - docker.io/nginx/nginx-ingress:5.5.4
