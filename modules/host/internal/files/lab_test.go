package files

import (
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host/internal/commands"
	"example.com/runner/modules/host/internal/web"
	"example.com/runner/runner/playtest"
)

// The three families share this host, since booting one costs more than their tests.
func TestOnALabHost(t *testing.T) {
	l := lab.New(t, 1)
	host := l.Hosts[0]
	host.Install(t, "busybox-static", "acl")
	p := withSources(t, playtest.New(t, l.Inventory("ops"), slices.Concat(Modules(), commands.Modules(), web.Modules())...))
	p.Write("files/who.sh", "#!/bin/sh\nid -un")
	asRoot := func(task string) string { return playtest.Tasks("- " + task + "\n  become: true") }
	want := func(script, printed string) {
		t.Helper()
		if got := strings.TrimSpace(host.Run(t, script)); got != printed {
			t.Errorf("%s printed %q, want %q", script, got, printed)
		}
	}
	ownership := func(dir string) {
		host.Run(t, `mkdir $1; cd $1; echo old >kept; chown pw:ops kept; chmod 4750 kept; mkdir -m 700 closed; echo old >real; touch bound; mount --bind real bound`, dir)
		p.Converge(asRoot("lineinfile: {path: " + dir + "/kept, line: new}"))
		p.Converge(asRoot("copy: {dest: " + dir + "/given, content: x, owner: pw, group: adm, mode: '2755'}"))
		p.Converge(asRoot("unarchive: {src: app.tgz, dest: " + dir + ", owner: pw}"))
		p.Converge(asRoot("file: {path: " + dir + "/app, recurse: true, group: '4'}"))
		p.Converge(asRoot("file: {path: " + dir + "/link, src: real, state: link, owner: ops, follow: false}"))
		want("cd "+dir+"; stat -c '%U:%G %a' kept given app/bin/run link real | xargs", "pw:ops 4750 pw:adm 2755 pw:adm 750 ops:root 777 root:root 644")

		keepsAttributes(t, host, p, dir+"/acl")

		p.Run(playtest.Tasks("- stat: {path: "+dir+"/closed/file}")).WantFailed("Permission denied", "become: true")
		p.Run(playtest.Tasks("- copy: {dest: "+dir+"/denied, content: x}")).WantFailed("Permission denied", "become: true")
		p.Run(asRoot("lineinfile: {path: "+dir+"/bound, line: new}")).WantFailed("mount point", "unsafe_writes")
		p.Converge(asRoot("lineinfile: {path: " + dir + "/bound, line: new, unsafe_writes: true}"))
		want("cd "+dir+"; cat real; find . -name '.runner*'", "old\nnew")
	}
	ownership("/srv/coreutils")
	t.Run("loops", func(t *testing.T) { loopsOnHost(t, p, host) })
	t.Run("disturbed loops", func(t *testing.T) { disturbedLoops(t, p, host) })
	t.Run("cost", func(t *testing.T) { costs(t, l) })

	// From here on the shell and every tool is BusyBox, and nothing in /tmp can be run.
	host.Run(t, `/bin/busybox --install -s /usr/local/sbin; ln -sf busybox /bin/sh; rm -f /usr/bin/getent /usr/bin/curl /usr/local/sbin/wget
		mount -t tmpfs -o noexec,mode=1777 tmpfs /tmp; install -d -o pw -g pw ~pw/w; echo inside >/srv/page
		systemd-run --unit web /bin/busybox httpd -f -p 127.0.0.1:8080 -h /srv`)
	ownership("/srv/busybox")
	t.Run("loops with BusyBox", func(t *testing.T) { loopsOnHost(t, p, host) })
	// BusyBox cannot keep the ACL of a file that is in use, and must not give its mask to the group.
	host.Run(t, `cd /srv/busybox; echo old >held; chmod 660 held; systemd-run --unit holder -p StandardInput=file:$PWD/held -p Type=exec sleep 600`)
	p.Run(asRoot("lineinfile: {path: /srv/busybox/held, line: new}")).WantFailed("might gain the rights of an ACL")
	p.Run(asRoot("lineinfile: {path: /srv/busybox/held, line: new, mode: '0600'}")).WantChanged("has lost any ACL")
	if got := p.Run(asRoot("shell: readlink -f /proc/$$/exe; stat --help 2>&1 | head -1")).WantOK().Value("stdout").(string); strings.Count(strings.ToLower(got), "busybox") != 2 {
		t.Fatalf("the host does not run BusyBox: %s", got)
	}
	asUser := "become: true\n  become_user: pw"
	runSteps(t, p, asUser+"\n  vars: {w: ~pw/w}", func(script string) string { t.Helper(); return host.Run(t, "cd ~pw/w\n"+script) })
	if got := p.Run(playtest.Tasks("- script: who.sh\n  " + asUser)).WantChanged().Value("stdout"); got != "pw\n" {
		t.Errorf("the script printed %q", got)
	}

	p.Run(playtest.Tasks("- wait_for: {port: 8080, timeout: 60}\n- wait_for: {port: 8081, state: stopped, timeout: 60}")).WantUnchanged()
	p.Converge(asRoot("get_url: {url: 'http://127.0.0.1:8080/page', dest: /srv/got, owner: pw}"))
	if got := p.Run(playtest.Tasks("- uri: {url: 'http://localhost:8080/got', return_content: true}")).WantUnchanged().Value("content"); got != "inside\n" {
		t.Errorf("uri returned %q", got)
	}
	host.Run(t, "echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/00-closed.conf; systemctl restart ssh")
	p.Run(playtest.Tasks("- wait_for: {port: 8080, state: stopped, timeout: 60}")).WantFailed("AllowTcpForwarding")
	want("find /tmp /home -name '.runner*' -o -name 'runner.*'; find /home/pw/w ! -user pw", "")
}

// keepsAttributes rewrites files in every way, in a folder whose default ACL they do not have.
func keepsAttributes(t *testing.T, host *lab.Host, p *playtest.Project, dir string) {
	const describe = `cd $1; for file in edited copied plain tree/index tree/sub/*; do
	getfacl "$file"; stat -c '%a %U' "$file"; python3 -c 'import os, sys; print(sorted(os.listxattr(sys.argv[1])))' "$file"
done`
	host.Run(t, `mkdir -p $1/tree/sub; cd $1; echo old >plain; chmod 640 plain
		for file in edited copied tree/index "tree/sub/it's \$HOME"; do
			echo old >"$file"; chown pw "$file"; chmod 600 "$file"; setfacl -m u:ops:rw "$file"
			python3 -c 'import os, sys; os.setxattr(sys.argv[1], "user.note", b"kept")' "$file"
		done
		setfacl -d -m u:nobody:rw . tree`, dir)
	before := host.Run(t, describe, dir)
	for _, task := range []string{"lineinfile: {path: DIR/edited, line: new}", "copy: {dest: DIR/copied, content: new}",
		"replace: {path: DIR/plain, regexp: old, replace: new}", "copy: {src: site/, dest: DIR/tree}"} {
		p.Converge(playtest.Tasks("- " + strings.ReplaceAll(task, "DIR", dir) + "\n  become: true"))
	}
	if after := host.Run(t, describe, dir); after != before || !strings.Contains(before, "user.note") {
		t.Errorf("the attributes went from\n%s\nto\n%s", before, after)
	}
}
