steps:
  - ping: {}
  - command: {cmd: "echo 'a b' c"}
  - {command: {argv: [touch, made], chdir: /tmp, creates: made}, look: ls /tmp/made}
  - {shell: {cmd: "rm /tmp/made; echo gone >&2", removes: /tmp/mad*}, look: ls /tmp/made}
  - raw: echo raw
  - {script: {cmd: greet.sh you, creates: /tmp/greeted}, look: ls /tmp/greeted}
  - get_url: {url: "{{ web }}/text", dest: /tmp/text, mode: "0600", checksum: "sha256:5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"}
    look: cat /tmp/text
  - uri: {url: "{{ web }}/json", method: POST, body: {a: 1}, body_format: json, return_content: true}
  - wait_for: {port: 22}
  - wait_for: {path: /tmp/text, search_regex: "h(e)"}
  - wait_for_connection: {timeout: 120}
