steps:
  - known_hosts: {name: a.example.com, key: "a.example.com,192.0.2.1 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs1a"}
    look: &known sed 's/^|1|[^ ]*/hashed/' ~/.ssh/known_hosts; ssh-keygen -F b.example.com 2>&1 | grep -c ssh-
  - known_hosts: {name: b.example.com, hash_host: true, key: "b.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs2b"}
    look: *known
  - known_hosts: {name: a.example.com, key: "a.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs3c"}
    look: *known
  - {known_hosts: {name: b.example.com, state: absent}, look: *known}
