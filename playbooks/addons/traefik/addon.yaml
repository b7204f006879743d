format: 1
description: The Traefik ingress controller
version: 41.3.0
namespace: traefik

skip:
  - if: "{{ 'traefik' in cluster.bundled }}"
    because: "{{ cluster.distribution }} brings its own; add {{ cluster.bundled.get('traefik') }} to disable to use this one"

chart:
  name: traefik
  repository: https://traefik.github.io/charts
  values:
    global: {checkNewVersion: false}

images:
  - docker.io/library/traefik:v3.7.11
