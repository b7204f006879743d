format: 1
description: The Traefik ingress controller
version: 41.3.0
namespace: traefik

skip:
  - if: "{{ cluster.distribution == 'k3s' and 'traefik' not in cluster.disabled }}"
    because: k3s brings its own; add traefik to disable to use this one

chart:
  name: traefik
  repository: https://traefik.github.io/charts
  values:
    global: {checkNewVersion: false}

images:
  - docker.io/library/traefik:v3.7.11
