package bench

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/runner/internal/testing/lab"
)

func BenchmarkLargeFile(b *testing.B) {
	l := lab.New(b, 5)
	p := l.Init(b, l.Inventory("ops"))
	p.Write(b, "send.yaml", "- {hosts: all, gather_facts: false, tasks: [copy: {src: large, dest: /var/tmp/large}]}")
	file, err := os.Create(filepath.Join(p.Dir, "large"))
	if err != nil {
		b.Fatal(err)
	}
	_, err = io.CopyN(file, rand.Reader, 1<<30)
	if err := errors.Join(err, file.Close()); err != nil {
		b.Fatal(err)
	}
	remove := func() {
		for _, h := range l.Hosts {
			h.Run(b, "rm -f /var/tmp/large; sync")
		}
	}
	scp := func() {
		together(b, l.Hosts, func(h *lab.Host) *exec.Cmd { return openSSH(l, "scp", file.Name(), "ops@"+h.Address+":/var/tmp/large") })
	}
	send := []string{"play", "send.yaml", "-i", "inventory.yaml"}
	var peak int64
	race("A 1 GiB file to five hosts", 1,
		contender{name: "scp", before: remove, run: scp},
		contender{name: "runner", before: remove, run: func() { peak = max(peak, peakMiB(b, p.Command(b, send...))) }},
		contender{name: "runner, unchanged", run: func() { p.Run(b, send...).WantUnchanged() }})
	fmt.Printf("  runner's memory: %d MiB at most\n", peak)
}
