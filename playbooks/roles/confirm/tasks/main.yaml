# Shows confirm_losses, and sets confirmed to the cluster's name once the operator has given it.
- run_once: true
  block:
    - name: List what will be destroyed
      debug:
        msg: {cluster: "{{ confirm_cluster }}", destroys: "{{ confirm_losses }}"}

    - name: Ask for the cluster's name
      pause:
        prompt: To destroy what is listed above, type {{ confirm_cluster }}
      when: confirm is not defined and not ansible_check_mode
      register: confirm_answer

    - name: Keep the answer
      set_fact:
        confirmed: "{{ confirm | default(confirm_answer.user_input | default('')) | string | trim }}"

    - name: Check the confirmation
      assert:
        that: confirmed == confirm_cluster or ansible_check_mode and confirm is not defined
        fail_msg: nothing was changed; to destroy what is listed above, run this with -e confirm={{ confirm_cluster }}
        quiet: true
