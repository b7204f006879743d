package lease

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/runner/internal/transport"
)

func TestAHolderKeepsItsLockWhileAnotherRunTriesForIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	network, dir := transport.NewNetwork(transport.Options{}), t.TempDir()
	defer network.Close()
	holder := New(network.Conn(transport.Target{Local: true}), transport.Become{}, Holder{"first", "ann"}, dir)
	if err := holder.renew(t.Context()); err != nil {
		t.Fatal(err)
	}
	entry, err := os.ReadFile(filepath.Join(dir, holder.name))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "runner-lock.second.1"), []byte(strings.Replace(string(entry), "first", "second", 1)), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := holder.renew(t.Context()); err != nil {
		t.Errorf("the holder gave way: %v", err)
	}
	holder.Doubt()
	if err := holder.renew(t.Context()); err == nil || !strings.Contains(err.Error(), "locked by run second") {
		t.Errorf("a holder in doubt got %v", err)
	}
}
