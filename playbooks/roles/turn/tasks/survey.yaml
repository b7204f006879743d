# Only reads. Sets each host's node_survey, the order for "order: survey", and the group unfinished_turns.
- name: Record the run in the cluster
  run_record:
  run_once: true

- check_only: true
  block:
    - name: Decide what the node needs
      turn_survey:
        work: "{{ turn_work | default(omit) }}"
        install: "{{ turn_install | default(omit) }}"

    - name: Put the nodes in order
      turn_order:
        hosts: "{{ ansible_play_hosts }}"
        job: "{{ turn_job | default('') }}"
        sees_done: "{{ turn_sees_done | default(true) }}"
      run_once: true
      register: rollout_order

    - name: Pass over a node that has had its turn
      turn_survey: {work: none}
      when: inventory_hostname in rollout_order.done

    - name: See what a drain would do
      node_drain: {forecast: true, delete_emptydir_data: "{{ drain_delete_emptydir_data | default(true) }}"}
      when: node_survey.drain

    - name: Note an unfinished turn
      group_by: {key: unfinished_turns}
      when: inventory_hostname in rollout_order.unfinished
