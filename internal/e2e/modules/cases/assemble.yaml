steps:
  - before: mkdir -p /srv/parts/deep; cd /srv/parts; printf a >1; echo b >2; echo h >.hidden; ln -s 2 3
    assemble: {src: /srv/parts, dest: /srv/whole, mode: "0640", owner: ops}
    look: &whole stat -c '%a %U' /srv/whole; cat /srv/whole
  - {assemble: {src: /srv/parts, dest: /srv/whole, delimiter: "#--", ignore_hidden: true}, look: *whole}
  - assemble: {src: /srv/parts, dest: /srv/whole, regexp: "[12]$", validate: grep -q a %s}
    look: *whole
    differs: {validation/*: What the validator printed is not returned.}
