package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/runner/runner/playtest"
)

// A tar that fails has each file written alone.
func TestATreeEndsUpAsIfEachFileWereWrittenAlone(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("owners are set only by root")
	}
	random, p := rand.New(rand.NewPCG(7, 7)), playtest.Local(t, Modules()...)
	shell := localShell(t, p.Dir)
	pieces := []string{"a", " ", `\`, "'", `"`, "$NO", "*", "-", "é", "\n"}
	for i := range 16 {
		name := []string{"", "shared/", "linked/", "new/-deep/"}[i%4]
		name += fmt.Sprint(pieces[random.IntN(len(pieces))], i, pieces[random.IntN(len(pieces))])
		p.Write("files/tree/"+name, strings.Repeat(fmt.Sprintln(i), []int{0, 1, 100, 60000}[random.IntN(4)]))
		if i%4 < 3 && random.IntN(2) == 0 {
			if err := os.Chmod(p.Write("old/"+name, "old"), []os.FileMode{0o600, 0o640}[random.IntN(2)]); err != nil {
				t.Fatal(err)
			}
		}
	}
	p.Write("bin/tar", "#!/bin/sh\nexit 1")
	shell(`chmod +x bin/tar; cd old; mkdir -p shared linked; chown -R bin:daemon shared; chmod g+s shared
		mv linked elsewhere; ln -s elsewhere linked`)
	const describe = `cd out; find . -printf '%p %y %m %U %G %l\0' | sort -z; find . -type f -print0 | sort -z | xargs -0 cksum`
	for _, arguments := range []string{"", "mode: '0640', owner: daemon, directory_mode: '0750'", "force: false"} {
		task := playtest.Tasks("- copy: {src: tree/, dest: out, " + arguments + "}")
		shell("rm -rf out; cp -a old out")
		p.Run(task + "      environment: {PATH: " + p.Dir + "/bin}\n").WantChanged()
		alone := shell(describe)
		shell("rm -rf out; cp -a old out; mkdir out/.runner-tree-left")
		p.Converge(task)
		together := shell(describe)
		if together != alone {
			t.Errorf("%s: together\n%q\nalone\n%q", arguments, together, alone)
		}
		if arguments != "force: false" {
			shell("diff -r -x elsewhere files/tree out")
		}
	}
}

func TestACopyOnTheHostOpensNothing(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	shell := localShell(t, p.Dir)
	shell(`umask 022; mkdir pki old; for name in key open; do echo new >pki/$name; echo old >old/$name; done; chmod 600 pki/key old/open`)
	p.Converge(playtest.Tasks("- copy: {src: pki/, dest: old, remote_src: true, mode: '0755'}"))
	p.Converge(playtest.Tasks("- copy: {src: pki, dest: old, remote_src: true, mode: '0640'}"))
	if got := shell("cd old; stat -c %a . key open pki pki/key pki/open | xargs"); got != "755 600 600 750 600 644\n" {
		t.Errorf("got %s", got)
	}
}

func TestAFetchedFileKeepsItsAttributesOrGetsItsMode(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	shell := localShell(t, p.Dir)
	p.Write("original", "new")
	if err := unix.Setxattr(p.Write("copy", "old"), "user.note", []byte("kept"), 0); err != nil {
		t.Skip(err)
	}
	p.Converge(playtest.Tasks("- fetch: {src: original, dest: copy, flat: true}"))
	if _, err := unix.Getxattr(p.Dir+"/copy", "user.note", nil); err != nil {
		t.Error(err)
	}
	p.Converge(playtest.Tasks("- fetch: {src: original, dest: copy, flat: true, mode: '0600'}"))
	p.Converge(playtest.Tasks("- fetch: {src: original, dest: other, flat: true, mode: '0640'}"))
	if got := shell("stat -c %a copy other | xargs"); got != "600 640\n" {
		t.Errorf("got %s", got)
	}
}

// The texts are those that ansible-core 2.20.3 wrote.
func TestAssemble(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	for name, text := range map[string]string{"1": "a", "2": "b\n", "25": "", "3": "c", ".h": "h\n", "deep/z": "z\n"} {
		p.Write("parts/"+name, text)
	}
	for arguments, want := range map[string]string{
		"": "h\na\nb\n\nc",
		`delimiter: '--\t-', ignore_hidden: true`:           "a\n--\t-\nb\n--\t-\n\n--\t-\nc",
		"delimiter: --, remote_src: false, regexp: '[13]$'": "a\n--\nc",
	} {
		p.Converge(playtest.Tasks("- assemble: {src: parts, dest: whole, " + arguments + "}"))
		if got := p.Read("whole"); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}
