package transport

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/testing/lab"
)

var nextPort = 2200

// startSSHD runs a second OpenSSH on the host, whose options come before the usual ones.
func startSSHD(t *testing.T, h *lab.Host, options ...string) int {
	nextPort++
	file := fmt.Sprintf("/etc/ssh/test-%d.conf", nextPort)
	h.Write(t, file, strings.Join(append(options, fmt.Sprint("Port ", nextPort), "PidFile none", "UsePAM yes", "HostKey /etc/ssh/ssh_host_ed25519_key\n"), "\n"))
	h.Run(t, `systemd-run -q -p Type=notify /usr/sbin/sshd -D -f "$1"`, file)
	return nextPort
}

func runHere(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, output)
	}
}

func keygen(t *testing.T, kind, passphrase string) (file, public string) {
	file = filepath.Join(t.TempDir(), "key")
	runHere(t, "ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", file)
	return file, readFile(t, file+".pub")
}

func readFile(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	return string(content)
}

func startAgent(t *testing.T, keys ...string) {
	socket := filepath.Join(t.TempDir(), "s")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	must(t, agent.Start())
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("unix", socket); err == nil {
			conn.Close()
			break
		}
	}
	t.Setenv("SSH_AUTH_SOCK", socket)
	runHere(t, "ssh-add", keys...)
}

func TestLabKeys(t *testing.T) {
	l := sharedLab.Get(t)
	emptyHome(t)
	h := addUser(t, "keys", "/bin/sh", "")
	rsa, rsaPublic := keygen(t, "rsa", "open sesame")
	ecdsa, ecdsaPublic := keygen(t, "ecdsa", "")
	h.Write(t, "/home/keys/.ssh/authorized_keys", rsaPublic+ecdsaPublic)
	target := labTarget(l, h, "keys")
	expectError(t, login(t, Options{}, target), true, "permission denied", "--private-key")

	target.PrivateKey = rsa
	expectError(t, login(t, Options{}, target), true, "needs a passphrase")
	must(t, login(t, answering(t, "open sesame"), target))

	var strangers []string
	for range 8 {
		file, _ := keygen(t, "ed25519", "")
		strangers = append(strangers, file)
	}
	startAgent(t, strangers...)
	target.PrivateKey = ecdsa
	must(t, login(t, Options{}, target))

	startAgent(t, ecdsa)
	target.PrivateKey = ""
	target.SSHArgs += " -A"
	subject{Conn: newNetwork(t, Options{}).Conn(target)}.expect(t, strings.TrimSpace(ecdsaPublic), "ssh-add -L")
	target.SSHArgs += " -o IdentitiesOnly=yes"
	expectError(t, login(t, Options{}, target), true, "permission denied")
	target.PrivateKey = ecdsa + ".pub"
	must(t, login(t, Options{}, target))
}

func TestLabCertificates(t *testing.T) {
	h := sharedLab.Get(t).Hosts[0]
	emptyHome(t)
	authority, authorityPublic := keygen(t, "ecdsa", "")
	user, _ := keygen(t, "ed25519", "")
	hostKey := writeFile(t, filepath.Join(t.TempDir(), "host.pub"), h.Read(t, "/etc/ssh/ssh_host_ed25519_key.pub"))
	runHere(t, "ssh-keygen", "-s", authority, "-I", "user", "-n", "ops", user+".pub")
	runHere(t, "ssh-keygen", "-s", authority, "-I", "host", "-h", "-n", h.Address, hostKey)
	h.Write(t, "/etc/ssh/ca.pub", authorityPublic)
	h.Write(t, "/etc/ssh/host-cert.pub", readFile(t, strings.Replace(hostKey, ".pub", "-cert.pub", 1)))
	port := startSSHD(t, h, "TrustedUserCAKeys /etc/ssh/ca.pub", "HostCertificate /etc/ssh/host-cert.pub")
	known := filepath.Join(t.TempDir(), "known")
	target := Target{Host: h.Address, Port: port, User: "ops", PrivateKey: user, SSHArgs: "-o UserKnownHostsFile=" + known}

	for _, pattern := range []string{"*", h.Address, fmt.Sprintf("[%s]:%d", h.Address, port)} {
		writeFile(t, known, "@cert-authority "+pattern+" "+authorityPublic)
		must(t, login(t, Options{}, target))
	}
	inAgent := target
	inAgent.PrivateKey = ""
	startAgent(t, user)
	must(t, login(t, Options{}, inAgent))
	inAgent.User = "pw"
	expectError(t, login(t, Options{}, inAgent), true, "permission denied")

	otherName := target
	otherName.SSHArgs += " -o HostKeyAlias=other"
	writeFile(t, known, "@cert-authority * "+authorityPublic)
	expectError(t, login(t, Options{}, otherName), true, "not known")
	writeFile(t, known, "@cert-authority * "+authorityPublic+"@revoked * "+readFile(t, hostKey))
	expectError(t, login(t, Options{AcceptNewHostKeys: true}, target), true, "revoked")
	_, stranger := keygen(t, "ed25519", "")
	writeFile(t, known, "@cert-authority * "+stranger)
	expectError(t, login(t, Options{}, target), true, "not known")
	// A certificate from an unknown authority still holds a key that may be known.
	writeFile(t, known, "@cert-authority * "+stranger+h.Address+" "+readFile(t, hostKey))
	must(t, login(t, Options{}, target))
}

func TestLabPasswords(t *testing.T) {
	l := sharedLab.Get(t)
	emptyHome(t)
	target := labTarget(l, l.Hosts[0], "pw")
	target.PrivateKey = ""
	for _, without := range []string{"PasswordAuthentication", "KbdInteractiveAuthentication"} {
		target.Port, target.Password = startSSHD(t, l.Hosts[0], without+" no"), "pw"
		must(t, login(t, Options{}, target))
		target.Password = ""
		must(t, login(t, answering(t, "pw"), target))
		target.Password = "not it"
		expectError(t, login(t, Options{}, target), true, "permission denied", "the password")
	}
	target.Port, target.Password, target.PrivateKey = startSSHD(t, l.Hosts[0], "AuthenticationMethods publickey,password"), "pw", l.KeyFile
	must(t, login(t, Options{}, target))
}

func TestLabHostKeys(t *testing.T) {
	l := sharedLab.Get(t)
	h := l.Hosts[0]
	known := filepath.Join(emptyHome(t), ".ssh", "known_hosts")
	h.Run(t, "ssh-keygen -q -t rsa -b 2048 -N '' -f /etc/ssh/rsa")
	target := Target{Host: h.Address, Port: startSSHD(t, h, "HostKey /etc/ssh/rsa"), User: "ops", PrivateKey: l.KeyFile}
	name := fmt.Sprintf("[%s]:%d", h.Address, target.Port)
	expectError(t, login(t, Options{}, target), true, "--accept-new-host-keys")
	must(t, login(t, Options{AcceptNewHostKeys: true}, target))
	runHere(t, "ssh-keygen", "-F", name, "-f", known)

	writeFile(t, known, name+" "+h.Read(t, "/etc/ssh/rsa.pub"))
	must(t, login(t, Options{}, target))
	_, stranger := keygen(t, "ed25519", "")
	writeFile(t, known, name+" "+stranger)
	expectError(t, login(t, Options{AcceptNewHostKeys: true}, target), true, "has changed")
}

func TestLabRoutes(t *testing.T) {
	l := sharedLab.Get(t)
	jump, inner := l.Hosts[1], l.Hosts[0]
	// It listens on loopback alone, so only a login through the host itself reaches it.
	hidden := startSSHD(t, inner, "ListenAddress 127.0.0.1", "ListenAddress ::1")
	writeFile(t, filepath.Join(emptyHome(t), ".ssh", "config"), fmt.Sprintf(`
Host bastion
	HostName %s
Host inner piped
	HostName %s
Host piped
	ProxyCommand ssh -F ~/.ssh/config -W %%h:%%p bastion
Match originalhost four,six
	ProxyJump bastion,inner
	Port %d
	HostKeyAlias %[2]s
Host four
	HostName 127.0.0.1
Host six
	HostName ::1
Host *
	User ops
	IdentityFile %[4]s
	UserKnownHostsFile %[5]s
`, jump.Address, inner.Address, hidden, l.KeyFile, l.KnownHostsFile))
	network := newNetwork(t, Options{})
	for alias, client := range map[string]string{"inner": l.Address, "piped": jump.Address, "four": "127.0.0.1", "six": "::1"} {
		subject{Conn: network.Conn(Target{Host: alias})}.expect(t, "node1 "+client, `echo "$(uname -n) ${SSH_CLIENT%% *}"`)
	}

	const countLogins = `journalctl --sync; journalctl -o cat -u ssh | grep -c 'Accepted publickey for pw' || :`
	var logins errgroup.Group
	for i := range 14 {
		logins.Go(func() error {
			return ping(t, network.Conn(Target{Host: "inner", SSHArgs: fmt.Sprintf("-J pw@bastion -o ServerAliveCountMax=%d", 10+i)}))
		})
	}
	must(t, logins.Wait())
	if count := jump.Run(t, countLogins); count != "1" {
		t.Errorf("the jump host saw %s logins", count)
	}
	if drops := inner.Run(t, "journalctl -o cat -u ssh | grep MaxStartups || :"); drops != "" {
		t.Error(drops)
	}
}

func TestLabMaxSessions(t *testing.T) {
	l := sharedLab.Get(t)
	for _, most := range []int{1, 2, 10} {
		target := labTarget(l, l.Hosts[0], "ops")
		target.Port = startSSHD(t, l.Hosts[0], fmt.Sprint("MaxSessions ", most))
		s := subject{Conn: newNetwork(t, Options{}).Conn(target), dir: "/tmp"}
		checkCrowd(t, s, []Become{{}, asRoot})
		checkBrokenOutput(t, subject{s.Conn, asRoot, s.output(t, "mktemp -d")}, false)
	}
}

func TestLabTunnels(t *testing.T) {
	s := labSubject(t, "ops", Become{})
	listener, err := s.Listen(testContext(t), "tcp", "127.0.0.1:0")
	must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from here") })}
	go server.Serve(listener) //nolint:errcheck // ends with Close
	defer server.Close()
	url := "http://" + listener.Addr().String()
	s.expect(t, "from here", `curl -sS "$1"`, url)
	expectPage(t, &http.Client{Transport: &http.Transport{DialContext: s.Dial}}, url, "from here")

	l := sharedLab.Get(t)
	target := labTarget(l, l.Hosts[0], "ops")
	target.Port = startSSHD(t, l.Hosts[0], "AllowTcpForwarding no")
	_, err = newNetwork(t, Options{}).Conn(target).Dial(testContext(t), "tcp", "127.0.0.1:22")
	expectError(t, err, false, "AllowTcpForwarding")
}

func TestLabSilentHost(t *testing.T) {
	l := sharedLab.Get(t)
	h := addUser(t, "frozen", "/bin/sh", "")
	target := labTarget(l, h, "frozen")
	target.SSHArgs += " -o ServerAliveInterval=1 -o ServerAliveCountMax=2"
	s := subject{Conn: newNetwork(t, Options{}).Conn(target)}
	done := s.inBackground(testContext(t), false, script(`kill -s STOP $(pgrep -xu frozen sshd); sleep 1`))
	expectError(t, <-done, true, "connection was lost", "outcome is unknown")
	h.Run(t, `kill -KILL $(pgrep -xu frozen sshd)`)
}
