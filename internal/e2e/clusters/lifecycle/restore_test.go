package lifecycle_test

import (
	"path/filepath"
	"slices"
	"testing"
)

// changeData is what a restore must undo.
func (c *cluster) changeData(t *testing.T) {
	t.Helper()
	c.kubectl(t, "delete", "secret", "before")
	c.kubectl(t, "create", "secret", "generic", "after")
}

func (c *cluster) wantRestored(t *testing.T) {
	t.Helper()
	c.want(t, "before:a2VwdA==", "get", "secrets", "--output=jsonpath={range .items[*]}{.metadata.name}:{.data.word} {end}")
	c.wantMembers(t, c.servers...)
	c.wantWorking(t)
}

func (c *cluster) wantStillRunning(t *testing.T, running []string) {
	t.Helper()
	if now := c.controlPlane(t); !slices.Equal(now, running) {
		t.Fatalf("the control plane went from %q to %q", running, now)
	}
}

// format1 is an archive as the release of that format wrote it: backup.yaml on a lab's one server, node1, after cluster.install.
// Its keys are of that throw-away cluster, and its address is of no lab that tests get.
func format1(t *testing.T, distribution string) string {
	archive, err := filepath.Abs("testdata/format1-" + distribution + ".tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func (c *cluster) restoreFormat1(t *testing.T) {
	archive := format1(t, c.distribution)
	c.step(t, "restore", func(t *testing.T) {
		files := c.Fingerprint(t)
		c.play(t, "restore.yaml", "archive="+archive, confirm).WantFailed("no host of this inventory has its CA", "-e restore_from=node1")
		// A rebuilt server at the old address needs no more than it did.
		c.play(t, "restore.yaml", "archive="+archive, "node_ip=192.0.2.11", "--check").WantOK("stop the server")
		files.WantUnchanged(t)
		c.play(t, "restore.yaml", "archive="+archive, confirm, "restore_from=node1").WantChanged()
		c.wantRestored(t)
	})
	c.step(t, "restore in place", func(t *testing.T) {
		c.changeData(t)
		c.play(t, "restore.yaml", "archive="+archive, confirm).WantChanged()
		c.wantRestored(t)
	})
}
