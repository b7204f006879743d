oracle_needs: [python3-debian, gpg]
steps:
  - apt: {name: hello, update_cache: true}
    keep: &apt [cache_*, stdout_lines]
    differs: {"check:stdout_lines": "Check mode writes nothing, so its forecast is from the old index."}
    look: &hello "dpkg-query -W -f '${Status}' hello"
  - {package_facts: {manager: auto}, keep: [ansible_facts/packages/hello]}
  - {dpkg_selections: {name: hello, selection: hold}, look: *hello}
  - {dpkg_selections: {name: hello, selection: install}, look: *hello}
  - {package: {name: hello, state: absent}, keep: *apt, look: *hello}
  - apt_repository: {repo: "deb [trusted=yes] http://apt.example.com/debian stable main", update_cache: false}
    look: &lists cd /etc/apt/sources.list.d; grep -r . . | sort
  - {apt_repository: {repo: "deb-src http://apt.example.com/debian  stable main", filename: own, update_cache: false}, look: *lists}
  - before: echo '# deb http://off.example.com/ stable main' >>/etc/apt/sources.list.d/own.list
    apt_repository: {repo: "deb http://off.example.com/ stable main", update_cache: false}
    look: *lists
  - {apt_repository: {repo: "deb [trusted=yes] http://apt.example.com/debian stable main", state: absent, update_cache: false}, look: *lists}
  - before: rm /etc/apt/sources.list.d/*
    deb822_repository: {name: kubernetes, types: deb, uris: "https://pkgs.example.com/deb", suites: /, signed_by: "{{ web }}/key.asc"}
    look: &sources cd /etc/apt; stat -c '%n %a' keyrings/* sources.list.d/*; cat sources.list.d/*
  - deb822_repository: {name: My Repo, uris: [http://a.example.com, http://b.example.com], suites: stable, components: [main, contrib], architectures: amd64, enabled: false, trusted: true, signed_by: "{{ web }}/key.gpg"}
    look: *sources
  - deb822_repository: {name: kubernetes, uris: "https://pkgs.example.com/deb", suites: /, signed_by: "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n"}
    look: *sources
  - {deb822_repository: {name: My Repo, state: absent}, differs: &unnamed {key_filename: "Ansible names a key file, whether or not there is one."}, look: *sources}
  - {deb822_repository: {name: kubernetes, state: absent}, differs: *unnamed, look: *sources}
