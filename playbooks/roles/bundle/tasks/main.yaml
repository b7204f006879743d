# Declares what the cluster takes from outside. Add a task here for a chart of your own.
- name: List the distribution's files
  bundle_needs: {module: "{{ distribution }}_install"}

- import_role: {name: kube_vip, tasks_from: needs}

- name: List what the CNI needs
  bundle_needs: {module: "{{ cni | default('cilium') }}_install"}
  run_once: true
  when: cni | default('cilium') in ['cilium', 'calico']

- name: List what MetalLB needs
  bundle_needs: {module: metallb_install}
  run_once: true
  when: metallb_pools is defined

- name: List what the GPUs need
  bundle_needs: {module: gpu_prepare}
  when: gpu | default(false) | bool

- name: List what the addons need
  bundle_needs: {module: addons}
  run_once: true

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
