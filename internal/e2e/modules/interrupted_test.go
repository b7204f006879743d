package modules

import "testing"

// Each task is cut short: the programs of its last step, and of any tidying up, are killed.
func TestAnInterruptedChangeIsFinishedByTheNextRun(t *testing.T) {
	e := newEdge(t, "root")
	for _, c := range []struct{ task, lastStep, check, want string }{
		{`user: {name: cut, password: '$6$salt$hash', update_password: on_create}`, "chpasswd", "getent shadow cut | cut -d: -f2", "$6$salt$hash"},
		{`user: {name: cut, home: /srv/cut}`, "chown", "stat -c %U /srv/cut /srv/cut/.profile | xargs", "cut cut"},
		{`sysctl: {name: net.ipv4.ip_default_ttl, value: 65, sysctl_file: /srv/cut.conf}`,
			"sysctl rm", "cat /proc/sys/net/ipv4/tcp_syn_retries", "3"},
		{`apt_repository: {repo: "deb [trusted=yes] copy:/srv/cut-repo ./", update_cache_retries: 1}`,
			"apt-get rm", "ls /var/lib/apt/lists | grep -c cut-repo", "1"},
		{`timezone: {name: Asia/Tokyo}`, "cp chmod", "cat /etc/timezone", "Asia/Tokyo"},
	} {
		e.Run(t, `echo net.ipv4.tcp_syn_retries=3 >/srv/cut.conf; mkdir -p /srv/cut-repo; echo 'Package: cut' >/srv/cut-repo/Packages
			cd /usr/local/sbin; for name in $1; do printf '#!/bin/sh\nkill -KILL $$\n' >$name; /bin/chmod +x $name; done`, c.lastStep)
		cut := e.run(c.task)
		e.Run(t, "cd /usr/local/sbin; /bin/rm $1", c.lastStep)
		cut.WantFailed()
		e.run(c.task).WantChanged()
		e.run(c.task).WantUnchanged()
		if got := e.Run(t, c.check+"; find /etc /srv -name '.runner-unfinished*'"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.task, got, c.want)
		}
	}
	e.run(`apt_repository: {repo: "deb [trusted=yes] copy:/srv/cut-repo ./", state: absent}`).WantChanged()
	e.run("timezone: {name: Etc/UTC}\n- user: {name: cut, state: absent, remove: true}").WantChanged() // the recordings share the host
}

func TestAnUndoneRepositoryIsAsPrivateAsBefore(t *testing.T) {
	e := newEdge(t, "root")
	e.Run(t, `umask 077; echo 'deb http://me:secret@a.invalid/ b c' >/etc/apt/sources.list.d/private.list
		printf '#!/bin/sh\nexit 100\n' >/usr/local/sbin/apt-get; chmod +x /usr/local/sbin/apt-get`)
	outcome := e.run(`apt_repository: {repo: "deb http://me:secret@a.invalid/ b c", state: absent, update_cache_retries: 1}`)
	got := e.Run(t, "rm /usr/local/sbin/apt-get; cd /etc/apt/sources.list.d; stat -c %a private.list; cat private.list; rm private.list")
	if outcome.WantFailed(); got != "600\ndeb http://me:secret@a.invalid/ b c" {
		t.Errorf("got %q", got)
	}
}

func TestCronKeepsAPrivateBackup(t *testing.T) {
	e := newEdge(t, "root")
	e.Write(t, "/srv/jobs", "# old\n")
	backup, _ := e.run("cron: {cron_file: /srv/jobs, user: root, name: a, job: b, backup: true}").WantChanged().Value("backup_file").(string)
	if got := e.Run(t, `stat -c %a "$1"; cat "$1"`, backup); got != "600\n# old" {
		t.Errorf("got %q", got)
	}
}
