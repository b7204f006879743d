package units

import (
	"errors"
	"strings"
	"testing"

	"example.com/runner/runner"
)

func TestParse(t *testing.T) {
	const shown = "MainPID=41\nNRestarts=2\nEnvironmentFiles=/a (ignore_errors=yes)\nEnvironmentFiles=/b (ignore_errors=no)\n" +
		"LoadState=loaded\nActiveState=active\nSubState=running\nUnitFileState=enabled\nNeedDaemonReload=yes\nJob=\n\n" +
		"LoadState=not-found\nActiveState=inactive\nSubState=dead\n"
	states, err := Parse(runner.Result{Stdout: shown}, "ssh", "k3s")
	if err != nil {
		t.Fatal(err)
	}
	ssh, k3s := states[0], states[1]
	if !ssh.Active() || !ssh.Enabled() || !ssh.NeedsReload || ssh.Busy() || ssh.MainPID != 41 || ssh.Restarts != 2 {
		t.Errorf("ssh: %+v", ssh)
	}
	if got := ssh.Properties["EnvironmentFiles"]; got != "/a (ignore_errors=yes)\n/b (ignore_errors=no)" {
		t.Errorf("repeated property: %q", got)
	}
	if k3s.Exists() || k3s.Running() {
		t.Errorf("k3s: %+v", k3s)
	}
}

func TestAnUnreadableUnitIsNotAbsent(t *testing.T) {
	for name, result := range map[string]runner.Result{
		"no bus":    {Exit: 1, Stderr: "Failed to connect to bus: Connection refused"},
		"chroot":    {Stderr: "Running in chroot, ignoring command 'show'"},
		"a pattern": {Stdout: "LoadState=loaded\n\nLoadState=loaded\n"},
	} {
		if _, err := Parse(result, "k3s"); err == nil || errors.Is(err, ErrNoSystemd) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Parse(runner.Result{Exit: 127}, "k3s"); !errors.Is(err, ErrNoSystemd) {
		t.Errorf("no systemctl: got %v", err)
	}
}

func TestWatch(t *testing.T) {
	unit := func(active string, restarts int, job string) State {
		return State{Name: "k3s", LoadState: "loaded", ActiveState: active, Restarts: restarts, Properties: map[string]string{"Job": job}}
	}
	for _, c := range []struct {
		name     string
		reads    []State
		want     string
		hopeless bool
	}{
		{"starts", []State{unit("activating", 0, "7"), unit("active", 0, "")}, "", false},
		{"restart still queued", []State{unit("active", 0, "7")}, "starting", false},
		{"start queued after a failure", []State{unit("failed", 0, "7")}, "starting", false},
		{"fails", []State{unit("failed", 0, "")}, "failed", true},
		{"old crashes do not count", []State{unit("active", 90, "")}, "", false},
		{"two crashes", []State{unit("activating", 0, ""), unit("active", 2, "")}, "", false},
		{"crash loop", []State{unit("activating", 0, ""), unit("activating", 3, "")}, "keeps crashing", true},
		{"crash loop after the count is reset", []State{unit("active", 90, "7"), unit("activating", 0, ""), unit("active", 3, "")}, "keeps crashing", true},
		{"missing", []State{{Name: "k3s", LoadState: "not-found"}}, "not installed", true},
	} {
		var watch Watch
		var hopeless bool
		var err error
		for _, state := range c.reads {
			hopeless, err = watch.judge(state)
		}
		if hopeless != c.hopeless || (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v (hopeless: %v), want %q (%v)", c.name, err, hopeless, c.want, c.hopeless)
		}
	}
}

func TestMountName(t *testing.T) {
	for where, want := range map[string]string{
		"/":                 "-.mount",
		"/var/lib/rancher/": "var-lib-rancher.mount",
		"/srv/k3s-data":     `srv-k3s\x2ddata.mount`,
		"/.a/.b c":          `\x2ea-.b\x20c.mount`,
	} {
		if got := MountName(where); got != want {
			t.Errorf("%s: got %s, want %s", where, got, want)
		}
	}
}
