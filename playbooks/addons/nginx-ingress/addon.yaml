# This is F5's controller. The Kubernetes project's ingress-nginx is retired and gets no security fixes.
format: 1
description: The NGINX ingress controller, by F5
version: 2.6.4
namespace: nginx-ingress

skip:
  - if: "{{ 'ingress-nginx' in cluster.bundled }}"
    because: "{{ cluster.distribution }} brings a controller that may have the ingress class nginx; add {{ cluster.bundled.get('ingress-nginx') }} to disable to use this one"

chart:
  name: nginx-ingress
  repository: https://helm.nginx.com/stable
  values:
    controller:
      telemetryReporting: {enable: false}

images:
  - docker.io/nginx/nginx-ingress:5.5.4
