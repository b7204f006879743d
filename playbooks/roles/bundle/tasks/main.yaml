# Declares what the cluster takes from outside. Add a task here for a chart of your own.
- name: List the distribution's files
  include_role: {name: "{{ distribution }}", tasks_from: needs}

- import_role: {name: kube_vip, tasks_from: needs}
- import_role: {name: cni, tasks_from: needs}
- import_role: {name: metallb, tasks_from: needs}
- import_role: {name: gpu, tasks_from: needs}
- import_role: {name: addons, tasks_from: needs}

- name: List your own images
  bundle_needs: {images: "{{ bundle_images }}"}
  when: bundle_images is defined

- name: List what a bundle cannot hold
  bundle_needs:
    lacks: "{{ notes | selectattr('if') | map(attribute='then') | list }}"
  vars:
    notes:
      - if: true
        then: the operating system's packages that a host lacks, such as chrony, and those for firewall, prepare_locale and prepare_longhorn
      - if: "{{ upgrade_strategy | default('direct') == 'controller' }}"
        then: "the images that upgrade_strategy: controller pulls; it takes them from a registry, not from a bundle"
      - if: "{{ register_url is defined }}"
        then: the service at register_url, which site.yaml still calls
  run_once: true
