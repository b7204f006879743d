package modules

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host"
	"example.com/runner/runner/playtest"
)

// edge runs single tasks on the host without Python, for what no recording shows.
type edge struct {
	*lab.Host
	project *playtest.Project
}

func newEdge(t *testing.T, user string) edge {
	l := hosts.Get(t)
	return edge{l.Hosts[1], playtest.New(t, l.Inventory(user, l.Hosts[1]), host.Modules()...)}
}

func (e edge) run(task string) playtest.Outcome { return e.project.Run(playtest.Tasks("- " + task)) }

func TestBadArgumentsAreRefusedAndWriteNothing(t *testing.T) {
	e := newEdge(t, "root")
	before := e.Fingerprint(t, "/var/lib/runner")
	for task, cause := range map[string]string{
		`user: {name: --help}`:                                             "is not a name",
		`user: {name: a, password: "x\nroot:y"}`:                           "is not a hash",
		`group: {name: "a:b"}`:                                             "is not a name",
		`authorized_key: {user: ops, key: "", exclusive: true}`:            "would remove every key",
		`authorized_key: {user: ops, key: nonsense}`:                       "not a public key",
		`authorized_key: {user: nobody-at-all, key: ssh-rsa AAAA}`:         "does not exist",
		`known_hosts: {name: a, key: b ssh-rsa AAAA}`:                      "for a",
		`cron: {name: "a\n* * * * * b", job: c}`:                           "line break",
		`cron: {name: a, job: b, minute: "1 2"}`:                           "one word",
		`hostname: {name: "a b"}`:                                          "not a host's name",
		`timezone: {name: ../../../etc/shadow}`:                            "not the name of a time zone",
		`ini_file: {path: /etc/x, option: a, value: "1\n[b]"}`:             "line break",
		`apt_repository: {repo: deb}`:                                      "an address and a suite",
		`apt_repository: {repo: "ppa:a/b"}`:                                "deb822_repository",
		`deb822_repository: {name: a, uris: "b\nTrusted: yes", suites: c}`: "line break",
		`deb822_repository: {name: a}`:                                     "uris and suites",
		`yum_repository: {name: ../a, description: b, baseurl: c}`:         "slash",
		`iptables: {chain: INPUT, protocol: nonsense, jump: ACCEPT}`:       "nonsense",
		`ufw: {rule: allow, port: 22}`:                                     "has no ufw",
		`firewalld: {port: 22/tcp, state: enabled}`:                        "has no firewalld",
		`firewalld: {port: 22/tcp, source: 192.0.2.1, state: enabled}`:     "one setting",
		`find: {paths: /etc, age: 3y}`:                                     "known unit",
		`alternatives: {name: unheard-of, path: /bin/true}`:                "no link",
		`dpkg_selections: {name: unheard-of, selection: hold}`:             "does not know",
		`tempfile: {path: /nowhere}`:                                       "nowhere",
	} {
		t.Run(task, func(t *testing.T) { newEdge(t, "root").run(task).WantFailed(cause) })
	}
	before.WantUnchanged(t)
}

func TestWhatCannotBeReadIsNotTakenForAbsent(t *testing.T) {
	e := newEdge(t, "ops")
	e.run("user: {name: pw, password_lock: true}").WantFailed("cannot read the shadow entry")
	e.run("iptables: {chain: INPUT, jump: DROP, state: absent}").WantFailed("denied")
	e.run("find: {paths: /root}").WantOK("not all of /root was examined")
}

func TestASourceThatBreaksTheIndexIsTakenOutAgain(t *testing.T) {
	e := newEdge(t, "root")
	e.run("apt_repository: {repo: 'deb file:/nowhere stable main', update_cache_retries: 1}").WantFailed("nowhere")
	e.Run(t, "! grep -r nowhere /etc/apt")
}

func TestKeysAreNotWrittenThroughAUsersLink(t *testing.T) {
	e := newEdge(t, "root")
	e.Run(t, "useradd -m linker; mkdir /srv/elsewhere; ln -s /srv/elsewhere ~linker/.ssh")
	e.run("authorized_key: {user: linker, key: ssh-rsa AAAA}").WantFailed("is a link", "follow: true")
	e.Run(t, `[ "$(stat -c %U /srv/elsewhere)" = root ] && rmdir /srv/elsewhere`)
}

func TestSecretsStayOutOfTheOutputAndOfOpenFiles(t *testing.T) {
	e := newEdge(t, "root")
	shown := e.run(`user: {name: keeper, password: $6$hidden-hash}
- getent: {database: shadow, key: keeper}
- yum_repository: {name: paid, description: Paid, baseurl: https://example.com, password: hidden-word, reposdir: /srv}
- debug: {var: getent_shadow}`).WantChanged("keeper").String()
	if mode := e.Run(t, "grep -q hidden-hash /etc/shadow; stat -c %a /srv/paid.repo"); strings.Contains(shown, "hidden-") || mode != "600" {
		t.Errorf("the file has mode %s, and the run showed:\n%s", mode, shown)
	}
}

func TestFindKeepsOddNamesWhole(t *testing.T) {
	e := newEdge(t, "root")
	const odd = "/srv/odd names/-a\n/b 'c' $(d)\n"
	e.Run(t, `mkdir -p "${1%/*}"; touch "$1"`, odd)
	found := e.run("find: {paths: /srv/odd names, recurse: true, get_checksum: true}\n  register: found\n- debug: {msg: '{{ found.files | map(attribute=\"path\") | join }}'}")
	if got := found.WantOK().Value("msg"); got != odd {
		t.Errorf("got %q", got)
	}
}

func TestFactsHaveTheirBareNames(t *testing.T) {
	newEdge(t, "ops").run(`service_facts:
- package_facts:
- getent: {database: passwd, key: root}
- assert:
    that:
      - services['ssh.service'].state == 'running' and services == ansible_facts.services
      - packages.sudo[0].source == 'apt'
      - getent_passwd.root[4] == '/root'`).WantUnchanged()
}

func TestWaitingForALoginThatNeverWorksFailsTheTask(t *testing.T) {
	outcome := newEdge(t, "nobody-at-all").run("wait_for_connection: {timeout: 1}").WantFailed("waiting for a login")
	if outcome.ExitStatus != 2 {
		t.Errorf("the exit status is %d", outcome.ExitStatus)
	}
}
