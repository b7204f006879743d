package lab

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var pair = Share(2)

func TestMain(m *testing.M) { Main(m) }

func TestHostsAreClosedIn(t *testing.T) {
	l := pair.Get(t)
	node := l.Hosts[0]
	gateway := l.slot.network() + ".254"
	if route := node.Run(t, "ip route show default"); route != "default via "+gateway+" dev eth0" {
		t.Errorf("default route: %s", route)
	}
	if result := node.Try(t, `curl -sS -m 30 "http://$1"`, gateway); result.Exit != 7 {
		t.Errorf("want no host at the gateway's address, got %+v", result)
	}
	if forwarding, err := os.ReadFile("/proc/sys/net/ipv4/conf/" + l.Name + "-br/forwarding"); string(forwarding) != "0\n" {
		t.Errorf("the bridge forwards: %q, %v", forwarding, err)
	}
	url := l.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	if got := node.Run(t, `curl -sS "$1"`, url); got != "hello" {
		t.Errorf("the lab's server said %q", got)
	}
}

func TestOnlyTheLastHostLacksPython(t *testing.T) {
	for i, h := range pair.Get(t).Hosts {
		if got, want := h.Try(t, "python3 -c pass").Exit, []int{0, 127}[i]; got != want {
			t.Errorf("python3 on %s: exit status %d, want %d", h.Name, got, want)
		}
	}
}

func TestFingerprintSeesWritesAndNotLogins(t *testing.T) {
	l := pair.Get(t)
	node := l.Hosts[1]
	node.Run(t, "echo a >/etc/rewritten; touch /var/tmp/removed; mkdir /opt/mode")
	before := l.Fingerprint(t, "/opt/ignored*")
	login := exec.Command(script("hosts"), "ssh", "ops@node2", "sudo touch /opt/ignored-too")
	login.Env = append(os.Environ(), "LAB_NAME="+l.Name)
	if output, err := login.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	before.WantUnchanged(t)

	node.Run(t, "echo a >/etc/rewritten; rm /var/tmp/removed; chmod 700 /opt/mode; touch '/tmp/a b'")
	want := []string{"added node2:/tmp/a b", "changed node2:/etc/rewritten", "changed node2:/opt/mode", "removed node2:/var/tmp/removed"}
	if got := before.Changes(t); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRebootKeepsFilesAndLosesLinks(t *testing.T) {
	node := pair.Get(t).Hosts[0]
	node.Write(t, "/root/it's kept", "text\n")
	node.Run(t, "ip link add lost type bridge")
	node.Reboot(t)
	if got := node.Read(t, "/root/it's kept"); got != "text\n" {
		t.Errorf("the file holds %q", got)
	}
	if node.Try(t, "ip link show lost").Exit == 0 {
		t.Error("the link survived")
	}
}

func TestAKilledTestsLabIsRemovedByTheNext(t *testing.T) {
	const role = "LAB_TEST_VICTIM"
	if os.Getenv(role) != "" {
		l := New(t, 1)
		l.Hosts[0].Run(t, "true")
		fmt.Println(l.TempDir(t), l.Name)
		t.Fatal(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	living := pair.Get(t)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), role+"=1")
	output, err := victim.Output()
	left, name, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	if err == nil || !strings.HasPrefix(left, stateRoot) || name == living.Name {
		t.Fatalf("want a killed test with a lab of its own, got %v: %s", err, output)
	}
	next := New(t, 1, WithoutPython("node1"))
	if _, err := os.Stat(left); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", left, err)
	}
	if next.Hosts[0].Try(t, "command -v python3").Exit == 0 {
		t.Error("WithoutPython left Python")
	}
	living.Hosts[0].Run(t, "true")
}
