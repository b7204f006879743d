package packages

import (
	"errors"
	"math/rand/v2"
	"os/exec"
	"testing"

	"example.com/runner/runner"
)

const (
	debian = "apt\njq\tamd64\t1.6-2.1\tinstalled\t\ncron\tamd64\t3.0\tconfig-files\tcron-daemon\n" +
		"containerd.io\tamd64\t1:1.7.2-1\tinstalled\tcontainerd (= 1.7), runc\nhello\tamd64\t2\thalf-configured\t\n"
	rocky = "dnf\njq\tx86_64\t1.6-17.el9\tinstalled\tjq,jq(x86-64),\nnfs-utils\tx86_64\t1:2.5.4-27.el9\tinstalled\tnfs-utils,mount.nfs,\n"
)

func parse(t *testing.T, listing string) Database {
	t.Helper()
	db, err := Parse(runner.Result{Stdout: listing})
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func TestProvides(t *testing.T) {
	for listing, specs := range map[string]map[string]bool{
		debian: {
			"jq": true, "jq:amd64": true, "jq:arm64": false, "jq=1.6-2.1": true, "jq=1.6*": true, "jq=1.6": false, "jq>=1.5": true,
			"jq>=1.10": false, "j*": true, "j": false, "cron": false, "cron-daemon": false, "hello": false, "containerd": true, "runc": true,
		},
		rocky: {
			"jq": true, "jq.x86_64": true, "jq-1.6": true, "jq-1.7": false, "jq-1.6-17.el9.x86_64": true, "jq >= 1.6": true, "jq > 1.6": false,
			"nfs-utils-2.5.4": true, "nfs-utils-1:2.5.4-27.el9": true, "nfs-utils < 3": true, "nfs": false, "mount.nfs": true,
		},
	} {
		db := parse(t, listing)
		for spec, want := range specs {
			if got := db.Provides(spec); got != want {
				t.Errorf("%s: %q: got %v, want %v", db.Manager, spec, got, want)
			}
		}
	}
}

func TestInstall(t *testing.T) {
	changes, err := parse(t, debian).Install("jq", "cron", "tree")
	if err != nil || len(changes) != 1 || changes[0].Summary != "install cron, tree" {
		t.Errorf("got %+v, %v", changes, err)
	}
	if changes, err := parse(t, rocky).Install("jq"); err != nil || len(changes) != 0 {
		t.Errorf("installed already: got %+v, %v", changes, err)
	}
	if _, err := parse(t, "").Install("jq"); !errors.Is(err, ErrNoManager) {
		t.Errorf("no manager: got %v", err)
	}
	if _, err := Parse(runner.Result{Stdout: "apt\n", Stderr: "dpkg-query: error: parsing file", Exit: 2}); err == nil {
		t.Error("a broken database was taken for an empty one")
	}
}

func TestVersionOrderAgreesWithDpkg(t *testing.T) {
	if _, err := exec.LookPath("dpkg"); err != nil {
		t.Skip("needs dpkg")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	version := func() string {
		return pick("", "", "", "1:") + "1" + pick(".2", ".10", ".02") + pick("", "~rc1", "+ds1", "a", ".0") + pick("", "-1", "-1+b2", "-10")
	}
	for range 100 {
		a, b := version(), version()
		relation := [...]string{"lt", "eq", "gt"}[CompareVersions(a, b)+1]
		if err := exec.Command("dpkg", "--compare-versions", a, relation, b).Run(); err != nil {
			t.Errorf("dpkg denies %s %s %s: %v", a, relation, b, err)
		}
	}
}
