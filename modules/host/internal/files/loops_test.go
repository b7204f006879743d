package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/runner/playtest"
)

// oddPaths are of every kind, more than are read at once, and some repeated.
func oddPaths(t *testing.T, p *playtest.Project) (list string) {
	random := rand.New(rand.NewPCG(8, 8))
	pieces := []string{"a", "b", "c", " ", `\`, "'", `"`, "$NO_SUCH", "*", "%n", "-", "é", "\n", "/d/"}
	var paths []string
	for i := range 70 {
		name := fmt.Sprint("w/", i, pieces[random.IntN(len(pieces))], pieces[random.IntN(len(pieces))], "x")
		path := p.Write(name, []string{"same\n", "", "a\x00b", strings.Repeat("large\n", 20000)}[random.IntN(4)])
		var err error
		switch kind := random.IntN(8); {
		case kind == 0:
			err = os.Remove(path)
		case kind == 1:
			err = errors.Join(os.Remove(path), os.Mkdir(path, 0o750))
		case kind == 2 && i > 0:
			err = errors.Join(os.Remove(path), os.Symlink(paths[random.IntN(i)], path))
		case kind == 3 && i > 0:
			path = paths[random.IntN(i)]
		}
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	text, _ := json.Marshal(paths) // strings always can be
	return string(text)
}

// With break_when, an item does not begin before its turn.
func TestALoopFindsWhatItsItemsWouldFindAlone(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	paths := oddPaths(t, p)
	for _, task := range []string{
		`file: {path: "{{ item }}", mode: "0750"}`,
		`file: {path: "{{ item }}", state: "{{ ['absent', 'directory'][item | length % 2] }}", owner: "{{ ['root', 'daemon'][item | length % 3 % 2] }}"}`,
		`copy: {dest: "{{ item }}", content: "same\n"}`,
		`copy: {dest: "{{ item }}", src: "` + p.Write("source", "same\n") + `", follow: true}`,
		`stat: {path: "{{ item }}", get_mime: false}`,
	} {
		p.Check(playtest.Tasks(fmt.Sprintf(`
- {%[1]s, loop: %[2]s, register: ahead, ignore_errors: true}
- {%[1]s, loop: %[2]s, register: alone, ignore_errors: true, loop_control: {break_when: false}}
- assert: {that: ["ahead.results | length == 70", "ahead | to_json | regex_replace(atime) == alone | to_json | regex_replace(atime)"]}
  vars: {atime: '"atime": [0-9.]+'}`, task, paths))).WantOK()
	}
}

func TestAnItemSeesWhatEarlierItemsChanged(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	for _, name := range []string{"w/a", "w/b", "w/c"} {
		p.Write(name, "old")
	}
	p.Run(playtest.Tasks(`- copy: {dest: "{{ playbook_dir }}/w/{{ item[0] }}", content: "{{ item[1] }}"}
  loop: [[a, old], [b, new], [c, old], [b, old]]
  register: copies
- assert: {that: "copies.results | map(attribute='changed') == [false, true, false, true]"}`)).WantOK()
	if got := p.Read("w/b"); got != "old" {
		t.Errorf("b holds %q", got)
	}
}

func TestALoopReadsItsPathsInOneProcess(t *testing.T) {
	stat, err := exec.LookPath("stat")
	if err != nil {
		t.Fatal(err)
	}
	for keywords, want := range map[string]string{
		`vars: {name: "{{ item }}"}`:                                        "stat ",
		`vars: {name: "{{ item }}"}, when: item != "d"`:                     "stat ",
		`vars: {name: "{{ lookup('pipe', 'printf look >>log; echo a') }}"}`: strings.Repeat("lookstat ", 4),
	} {
		p := playtest.Local(t, Modules()...)
		counter := p.Write("bin/stat", fmt.Sprintf("#!/bin/sh\nprintf 'stat ' >>%s\nexec %s \"$@\"\n", p.Write("log", ""), stat))
		if err := os.Chmod(counter, 0o700); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"a", "b", "c", "d"} {
			p.Write("w/"+name, "")
		}
		p.Run(playtest.Tasks(fmt.Sprintf(`- {file: {path: "{{ playbook_dir }}/w/{{ name }}"}, loop: [a, b, c, d], environment: {PATH: %q}, %s}`,
			filepath.Dir(counter), keywords))).WantUnchanged()
		if got := p.Read("log"); got != want {
			t.Errorf("%s: ran %q, want %q", keywords, got, want)
		}
	}
}

func TestALoopTakesOnlyAClearWordForAbsent(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	p.Write("w/there", "")
	if err := os.Symlink("ring", filepath.Join(p.Dir, "w/ring")); err != nil {
		t.Fatal(err)
	}
	p.Run(playtest.Tasks(`- stat: {path: "{{ playbook_dir }}/w/{{ item }}", get_mime: false}
  loop: [there, gone, "ring/x", "it's gone", there, "ring/': No such file or directory", gone, "there/x", "é", "1", there]
  register: all
  ignore_errors: true
- assert: {that: "all.results | map(attribute='stat.exists', default='?') == [true, false, '?', false, true, '?', false, false, false, false, true]"}`)).WantOK()
}
