install: [git]
steps:
  - before: |
      cat >/usr/local/bin/commit <<'END'
      export GIT_AUTHOR_DATE='2024-01-01T00:00:00Z' GIT_COMMITTER_DATE='2024-01-01T00:00:00Z'
      cd "$1"; echo "$2" >file; git add -A; git commit -qm "$2"; [ -z "$3" ] || git tag -fam "$3" "$3"
      END
      cat >/usr/local/bin/checkout <<'END'
      #!/bin/sh
      cd "$1" || exit; git status --short --branch; git log --format=%s; git config --get-regexp '^remote.*url'; cat file lib/file; stat -c %a file
      END
      chmod +x /usr/local/bin/commit /usr/local/bin/checkout
      printf '[user]\nname=test\nemail=test@example.com\n[protocol "file"]\nallow=always\n' >/etc/gitconfig
      git init -qb trunk /srv/app; commit /srv/app one v1; commit /srv/app two
      git -C /srv/app checkout -qb next; commit /srv/app three; git -C /srv/app checkout -q trunk
    git: {repo: /srv/app, dest: /opt/new/app}
    look: &app checkout /opt/new/app
  - {before: commit /srv/app four, git: {repo: /srv/app, dest: /opt/new/app, update: false}, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app}, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app, version: next}, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app, version: v1}, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app, version: HEAD}, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app, version: 5d6dfb6ad25ec083d389dc7525fc4033cd4337f4}, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app, version: nowhere}, fails: true, differs: &early {"check:*": Check mode finds the mistake too.}, look: *app}
  - {before: echo mine | tee /opt/new/app/untracked >/opt/new/app/file, git: {repo: /srv/app, dest: /opt/new/app, version: trunk}, fails: true, look: *app}
  - {git: {repo: /srv/app, dest: /opt/new/app, version: trunk, force: true}, differs: {msg: &words Each tool has its own words.}, look: *app}
  - {before: echo mine >/opt/new/app/file, git: {repo: /srv/app, dest: /opt/new/app, version: trunk, force: true}, differs: {msg: *words, "check:changed": Check mode sees the edits.}, look: *app}
  - {git: {repo: "file:///srv/app", dest: /opt/new/app, version: trunk}, look: *app}
  - {git: {repo: "file:///srv/app", dest: ~/shallow, depth: 1, umask: "0077", remote: upstream}, look: &shallow checkout ~/shallow}
  - {before: git -C /srv/app reset -q --hard v1; commit /srv/app rewritten v2, git: {repo: "file:///srv/app", dest: ~/shallow, depth: 1, remote: upstream}, look: *shallow}
  - {git: {repo: "file:///srv/app", dest: ~/shallow, depth: 1, version: v1, remote: upstream}, look: *shallow}
  - {git: {repo: /srv/app, dest: /opt/single, version: next, single_branch: true}, look: checkout /opt/single; git -C /opt/single branch -r}
  - {git: {repo: /srv/app, dest: /opt/tag, version: v2}, look: checkout /opt/tag}
  - {before: commit /srv/app moved v2, git: {repo: /srv/app, dest: /opt/tag, version: v2, force: true}, look: checkout /opt/tag}
  - {git: {repo: /srv/app, clone: false, update: false}, differs: &idle {changed: Nothing is changed.}}
  - {git: {repo: /srv/app, dest: /opt/never, clone: false}, differs: *idle, look: ls /opt/never}
  - {git: {repo: /srv/app, dest: /opt/new}, fails: true, differs: *early, look: ls -A /opt/new}
  - {git: {repo: /srv/none, dest: /opt/never}, fails: true, look: ls /opt/never}
  - before: git init -qb trunk /srv/lib; commit /srv/lib lib-one; git -C /srv/app submodule -q add /srv/lib lib; commit /srv/app with-lib
    git: {repo: /srv/app, dest: /opt/whole}
    look: &whole checkout /opt/whole
  - {before: commit /srv/lib lib-two; git -C /srv/app/lib pull -q; commit /srv/app newer-lib, git: {repo: /srv/app, dest: /opt/whole}, look: *whole}
  - {git: {repo: /srv/app, dest: /opt/part, recursive: false}, look: checkout /opt/part}
  - before: git -C /srv/app checkout -q --detach; commit /srv/app proposed; git -C /srv/app update-ref refs/pull/1/head HEAD; git -C /srv/app checkout -q trunk
    git: {repo: "file:///srv/app", dest: /opt/pull, refspec: "+refs/pull/*:refs/heads/pull/*", version: pull/1/head, recursive: false}
    differs: {"check:after": Check mode finds the commit., "second:failed": Ansible fails to fetch into the branch that it made.}
    look: cat /opt/pull/file
