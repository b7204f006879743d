# Each task's result is compared with recorded.json, which Ansible and the helm program gave.
- hosts: all
  gather_facts: false
  ignore_errors: true
  environment: {HELM_CONFIG_HOME: "{{ playbook_dir }}/config", HELM_CACHE_HOME: "{{ playbook_dir }}/cache"}
  vars:
    login: {name: store, repo_url: "{{ repository }}", repo_username: me, repo_password: open-sesame}
    release: {kubeconfig: "{{ kubeconfig }}", name: compared, namespace: default}
    web: {kubeconfig: "{{ kubeconfig }}", api_version: apps/v1, kind: Deployment, namespace: default}
  module_defaults:
    kubernetes.core.helm: "{{ release | combine({'chart_ref': 'store/shop', 'chart_version': '1.0.0'}) }}"
    kubernetes.core.helm_info: "{{ release }}"
    kubernetes.core.helm_repository: "{{ login }}"
    kubernetes.core.k8s_scale: "{{ web }}"
  tasks:
    - {kubernetes.core.helm_repository: {}, check_mode: true, register: r_add_check}
    - {kubernetes.core.helm_repository: {}, register: r_add}
    - {kubernetes.core.helm_repository: {}, register: r_add_again}
    - {kubernetes.core.helm_repository: {repo_url: "{{ repository }}/other"}, register: r_add_taken}
    - {kubernetes.core.helm_repository: {name: none, repo_url: "{{ repository }}/none"}, register: r_add_missing}

    - {kubernetes.core.helm_template: {chart_ref: store/shop, values: {size: 4}}, register: r_template, changed_when: false}
    - kubernetes.core.helm_template: {chart_ref: store/shop, chart_version: 1.0.0, name: a, release_namespace: b, include_crds: true, disable_hook: true}
      register: r_template_crds
      changed_when: false
    - {kubernetes.core.helm_template: {chart_ref: store/shop, show_only: [templates/ho*]}, register: r_template_part, changed_when: false}
    - {kubernetes.core.helm_template: {chart_ref: store/shop, show_only: [templates/none]}, register: r_template_none, changed_when: false}
    - {kubernetes.core.helm_template: {chart_ref: store/shop, output_dir: "{{ playbook_dir }}/rendered"}, register: written}
    - set_fact: {r_template_files: {changed: "{{ written.changed }}", stdout: "{{ lookup('file', 'rendered/shop/templates/all.yaml') }}"}}

    - {kubernetes.core.helm_info: {}, register: r_info_none}
    - {kubernetes.core.helm: {values: {size: 2}}}
    - {kubernetes.core.helm_info: {}, register: r_info}
    - {kubernetes.core.helm_info: {get_all_values: true}, register: r_info_all}
    - {kubernetes.core.helm_info: {release_state: [pending]}, register: r_info_pending}
    - {kubernetes.core.helm: {values: {password: second}, reset_values: false, reuse_values: true, chart_version: 2.0.0}}
    - {kubernetes.core.helm_info: {}, register: r_info_reused}
    - {kubernetes.core.helm: {values: {size: 5}, reset_values: false, reset_then_reuse_values: true, chart_version: 2.0.0}}
    - {kubernetes.core.helm_info: {}, register: r_info_reset_then_reused}
    - {kubernetes.core.helm: {values: {size: 6}, reuse_values: true}}
    - {kubernetes.core.helm_info: {}, register: r_info_reset}
    - {kubernetes.core.helm: {values: {size: 6}, force: true}}
    - {kubernetes.core.helm_info: {}, register: r_info_forced}

    - {kubernetes.core.helm_repository: {state: absent}, register: r_remove}
    - {kubernetes.core.helm_repository: {state: absent}, register: r_remove_again}

    - kubernetes.core.k8s:
        kubeconfig: "{{ kubeconfig }}"
        definition:
          apiVersion: "{{ 'batch/v1' if item == 'job' else 'apps/v1' }}"
          kind: "{{ 'Job' if item == 'job' else 'Deployment' }}"
          metadata: {name: "{{ item }}", namespace: default, labels: {tier: web}}
          spec:
            selector: "{{ omit if item == 'job' else {'matchLabels': {'app': item} } }}"
            template:
              metadata: {labels: {app: "{{ item }}"}}
              spec: {restartPolicy: "{{ 'Never' if item == 'job' else 'Always' }}", containers: [{name: web, image: web}]}
      loop: [one, two, job]
    - {kubernetes.core.k8s_scale: {name: one, replicas: 3}, check_mode: true, register: r_scale_check}
    - {kubernetes.core.k8s_scale: {name: one, replicas: 3}, register: r_scale}
    - {kubernetes.core.k8s_scale: {name: one, replicas: 3}, register: r_scale_again}
    - {kubernetes.core.k8s_scale: {name: one, replicas: 4, current_replicas: 2}, register: r_scale_not_current}
    - {kubernetes.core.k8s_scale: {name: one, replicas: 4, resource_version: "1"}, register: r_scale_not_version}
    - {kubernetes.core.k8s_scale: {name: one, replicas: 4, current_replicas: 3}, register: r_scale_current}
    - {kubernetes.core.k8s_scale: {name: none, replicas: 1}, register: r_scale_missing}
    - {kubernetes.core.k8s_scale: {label_selectors: [tier=web], replicas: 0}, register: r_scale_several}
    - {kubernetes.core.k8s_scale: {label_selectors: [tier=none], replicas: 0}, register: r_scale_nothing}
    - {kubernetes.core.k8s_scale: {api_version: batch/v1, kind: Job, name: job, replicas: 2}, register: r_scale_job}

    - copy:
        dest: "{{ playbook_dir }}/results.json"
        content: |
          {% set all = {} %}
          {% for name in query('varnames', '^r_') | sort %}
          {% set r = lookup('vars', name) %}
          {% set kept = {'changed': r.changed, 'failed': r.failed | default(false)} %}
          {% if 'template' in name and not kept.failed %}{% set _ = kept.update(stdout=r.stdout.splitlines() | select | list) %}{% endif %}
          {% if 'info' in name and r.status is defined %}{% set _ = kept.update(status=r.status | combine({'updated': ''})) %}{% endif %}
          {% if 'scale' in name and 'check' not in name and not kept.failed %}
          {% for scaled in r.results | default([r]) if scaled.result.spec is defined %}
          {% set _ = kept.update({scaled.result.metadata.name: scaled.result.spec.replicas | default(scaled.result.spec.parallelism)}) %}
          {% endfor %}
          {% endif %}
          {% set _ = all.update({name: kept}) %}
          {% endfor %}
          {{ all | to_nice_json }}
