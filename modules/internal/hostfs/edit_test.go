package hostfs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func shell(t *testing.T, p *playtest.Project, script string) string {
	t.Helper()
	command := exec.Command("sh", "-c", script)
	command.Dir = p.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// before returns a task for which a script runs ahead of each of the host's calls of a program.
func before(t *testing.T, p *playtest.Project, program, script string) string {
	original, err := exec.LookPath(program)
	if err != nil {
		t.Fatal(err)
	}
	wrapper := p.Write("bin/"+program, "#!/bin/sh\n("+script+") </dev/null\nexec "+original+` "$@"`)
	if err := os.Chmod(wrapper, 0o700); err != nil {
		t.Fatal(err)
	}
	return playtest.Tasks("- probe: {}\n  environment: {PATH: " + filepath.Dir(wrapper) + "}")
}

// Another writer acts while the new file is made (mktemp), or after the last check (mv, rm).
func TestAnEditKeepsWhatAnotherWriterDoesMeanwhile(t *testing.T) {
	const once = "[ -e done ] && exit; : >done; "
	for name, c := range map[string]struct{ old, at, writer, want string }{
		"a line is added":                 {"a\n", "mktemp", once + "echo b >>file", "a\nb\nours\n"},
		"our own line is added":           {"a\n", "mktemp", once + "echo ours >>file", "a\nours\n"},
		"a line is added at every try":    {"a\n", "mktemp", "echo b >>file", "a\nb\nours\nb\n"},
		"an empty file keeps growing":     {"", "mktemp", "echo b >>file", "b\nours\nb\n"},
		"a line is half written":          {"a\n", "mktemp", "[ -e done ] && echo d >>file || printf 'b\\nc' >>file; : >done", "a\nb\nours\ncd\n"},
		"a line is added at the rename":   {"a\n", "mv", "echo b >>file", "a\nours\nb\n"},
		"it is replaced":                  {"a\n", "mktemp", once + "sed -i s/a/b/ file", "b\nours\n"},
		"it is overwritten":               {"a\n", "mktemp", once + "echo b >file", "b\nours\n"},
		"it is overwritten at the rename": {"a\n", "mv", once + "printf 'b\\nc\\n' >file", "b\nc\nours\n"},
		"it is removed":                   {"a\n", "mktemp", once + "rm file", "ours\n"},
		"it is created":                   {"none", "mktemp", once + "echo b >file", "b\nours\n"},
		"it is created at the rename":     {"none", "mv", once + "echo b >file", "b\nours\n"},
		"a doomed file gets a line":       {"doomed\n", "sha256sum", once + "echo b >>file", "b\n"},
		"it gets one as it is removed":    {"doomed\n", "rm", once + "echo b >>file", "b\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := probe(t, func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
				info, err := ReadToEdit("file").Ask(ctx, h)
				if err != nil {
					return nil, err
				}
				edit := Editing(info, func(old string) string {
					if c.old == "doomed\n" || strings.Contains(old, "ours\n") {
						return strings.ReplaceAll(old, "doomed\n", "")
					}
					return old + "ours\n"
				})
				edit.RemoveBlank = true
				return edit.Changes(info)
			})
			if c.old != "none" {
				p.Write("file", c.old)
			}
			p.Run(before(t, p, c.at, c.writer)).WantOK()
			if got := p.Read("file") + shell(t, p, "find . -name '.runner*'"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFileThatIsAlwaysReplacedFirstIsLeftToItsWriter(t *testing.T) {
	p := probe(t, func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		info, err := ReadToEdit("file").Ask(ctx, h)
		if err != nil {
			return nil, err
		}
		return Rewrite(info, func(old string) string { return old + "ours\n" })
	})
	p.Write("file", "a\n")
	p.Run(before(t, p, "mktemp", "sed -i s/^/b/ file")).WantFailed("changed by something else")
	if got := p.Read("file"); strings.TrimLeft(got, "b") != "a\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestNewContentIsHiddenUntilItHasItsMode(t *testing.T) {
	p := ensuring(t, SecretFile("w/file", "hush\n"))
	p.Write("w/file", "public\n")
	p.Run(before(t, p, "chmod", "find w -mindepth 1 -maxdepth 1 ! -name file -perm /077 >>open")).WantChanged()
	if got := shell(t, p, "cat open; stat -c %a w/file"); got != "600\n" {
		t.Errorf("got %q", got)
	}
}
