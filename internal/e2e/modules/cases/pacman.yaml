# Debian's build of pacman, with a repository made here, stands in for Arch Linux.
install: [pacman-package-manager]
steps:
  - before: |
      mkdir -p /srv/pacman /var/lib/pacman /var/cache/pacman/pkg; cd /srv/pacman
      for name in first helper base user; do
        printf 'pkgname = %s\npkgver = 1-1\narch = any\ngroup = all\n' $name >.PKGINFO
        mkdir $name-1-1; printf '%%FILENAME%%\n%s.pkg.tar.gz\n\n%%NAME%%\n%s\n\n%%VERSION%%\n1-1\n\n%%GROUPS%%\nall\n\n%%ARCH%%\nany\n\n' $name $name >$name-1-1/desc
        if [ $name = user ]; then echo 'depend = base' >>.PKGINFO; printf '%%DEPENDS%%\nbase\n\n' >>$name-1-1/desc; fi
        tar -czf $name.pkg.tar.gz .PKGINFO
      done
      tar -czf demo.db base-1-1 user-1-1
      printf '[options]\nSigLevel = Never\n[demo]\nServer = file:///srv/pacman\n' >/etc/pacman.conf
      pacman -Sy; pacman --noconfirm -U first.pkg.tar.gz helper.pkg.tar.gz; pacman -D --asdeps helper
    community.general.pacman: {name: [base, user], state: present}
    look: pacman -Q
  - {community.general.pacman: {name: base, state: absent}, fails: true, differs: {"check:*": Check mode does not ask what needs the package.}, look: pacman -Q}
  - {community.general.pacman: {name: base, state: absent, force: true}, differs: {packages: Removed packages are named without their versions.}, look: pacman -Q}
  - {community.general.pacman: {name: base, state: latest, update_cache: true}, differs: {"first:stdout*": Ansible puts a blank line after the refresh.}, look: pacman -Q}
  - {community.general.pacman: {name: unheard-of}, fails: true, differs: {"check:failed": "Deferred, since an earlier task may add its repository."}, look: pacman -Q}
