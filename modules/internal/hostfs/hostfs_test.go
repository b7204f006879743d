package hostfs

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

var probeTask = playtest.Tasks("- probe: {}\n  environment: {WORD: a b}")

func probe(t *testing.T, plan func(context.Context, runner.Reader) ([]runner.Change, error)) *playtest.Project {
	return playtest.Local(t, runner.NewModule("probe", "A test.", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		changes, err := plan(ctx, h)
		return runner.Plan{Changes: changes}, err
	}))
}

func ensuring(t *testing.T, wants ...Want) *playtest.Project {
	return probe(t, func(ctx context.Context, h runner.Reader) ([]runner.Change, error) { return Ensure(ctx, h, wants...) })
}

func TestAnyNameAndContentIsReadExactly(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(3, 3)), t.TempDir()
	pieces := []string{"a", "\n", " ", `\`, "'", `"`, "$HOME", "*", "%s", "-", "é", "\x81", "\xff", "\t", "\x00"}
	text := func(length, kinds int) (made string) {
		for range length {
			made += pieces[random.IntN(kinds)]
		}
		return made
	}
	var paths, contents []string
	var queries []Query
	for i := range 40 {
		name := filepath.Join(dir, text(4, len(pieces)-1)+strings.Repeat("x", i))
		content := text([]int{0, 5, 40, 2000}[i%4], len(pieces)-i%3%2)
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		paths, contents, queries = append(paths, name), append(contents, content), append(queries, Read(name), Hash(name))
	}
	probe(t, func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		infos, readErr := Inspect(ctx, h, queries...)
		surveyed, surveyErr := Survey(ctx, h, paths, SHA256)
		listed, listErr := List(ctx, h, dir)
		if err := errors.Join(readErr, surveyErr, listErr); err != nil {
			return nil, err
		}
		for i, want := range contents {
			if digest := SHA256.Sum(want); infos[2*i].Content != want || infos[2*i+1].Digest != digest || surveyed[i].Digest != digest {
				t.Errorf("%q: read %q, want %q; digests %s and %s, want %s", paths[i], infos[2*i].Content, want, infos[2*i+1].Digest, surveyed[i].Digest, digest)
			}
		}
		if len(listed) != len(paths) {
			t.Errorf("listed %q", listed)
		}
		return nil, nil
	}).Run(probeTask).WantOK()
}

func TestExpansionRunsNothing(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	cases := map[string]string{"~": home, "~/a b": home + "/a b", "/x/$WORD/${WORD}y": "/x/a b/a by", "/x/~": "/x/~",
		"/x/$UNSET$": "/x/$UNSET$", "/x/$path": "/x/$path", "~no-such-user/x": "~no-such-user/x", "~$(id)": "~$(id)", "~`id`;x": "~`id`;x", "/${a:-b}${": "/${a:-b}${"}
	probe(t, func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		for given, want := range cases {
			if info, err := (Query{Path: given, Expand: true}).Ask(ctx, h); err != nil || info.Path != want {
				t.Errorf("%s became %s, %v; want %s", given, info.Path, err, want)
			}
		}
		return nil, nil
	}).Run(probeTask).WantOK()
}

func TestOnlyNotThereIsMissing(t *testing.T) {
	loop := filepath.Join(t.TempDir(), "loop")
	if err := os.Symlink("loop", loop); err != nil {
		t.Fatal(err)
	}
	ensuring(t, Absent{"nothing"}, Absent{"site.yaml/below"}).Run(probeTask).WantUnchanged()
	ensuring(t, Absent{loop + "/below"}).Run(probeTask).WantFailed("Too many levels")
	ensuring(t, Absent{strings.Repeat("x", 300)}).Run(probeTask).WantFailed("too long")
}

func TestEnsure(t *testing.T) {
	p := ensuring(t, Folder("etc/private", "0700"), SecretFile("etc/private/token", "hush\n"), TextFile("-odd/motd", "hello\n", "0640"),
		TextFile("binary", "\x00quiet", ""), TextFile("huge", strings.Repeat("quiet\n", DiffLimit), ""), Link{Path: "current", Target: "etc"}, Absent{"old"})
	p.Write("old/file", "")
	if log := p.Converge(probeTask).WantChanged("+hello").String(); strings.Contains(log, "hush") || strings.Contains(log, "quiet") {
		t.Errorf("a diff shows too much:\n%.2000s", log)
	}
	for name, want := range map[string]os.FileMode{"current/private": 0o700, "etc/private/token": 0o600, "-odd/motd": 0o640} {
		if stat, err := os.Stat(filepath.Join(p.Dir, name)); err != nil || stat.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", name, stat, err, want)
		}
	}
}

func TestAFailedWriteLeavesTheOldFileAlone(t *testing.T) {
	arriving := func(stream io.Reader) Content {
		return Content{SHA256: SHA256.Sum("new"), Open: func(context.Context, runner.Writer) (Stream, error) {
			return Stream{Reader: io.NopCloser(stream)}, nil
		}}
	}
	cut := io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(errors.New("the disk broke")))
	for cause, file := range map[string]File{
		"SHA-256 does not match": {Content: arriving(strings.NewReader("ne"))},
		"the disk broke":         {Content: arriving(cut)},
		"validation failed":      {Content: Text("new"), Validate: []string{"grep", "other", "%s"}},
		"no-such-user":           {Content: Text("new"), Attrs: Attrs{Owner: "no-such-user"}},
	} {
		file.Path = "etc/file"
		p := ensuring(t, file)
		p.Write(file.Path, "old")
		p.Run(probeTask).WantFailed(cause)
		if left, _ := os.ReadDir(filepath.Join(p.Dir, "etc")); len(left) != 1 || p.Read(file.Path) != "old" {
			t.Errorf("%s: left %v, and the file holds %q", cause, left, p.Read(file.Path))
		}
	}
}

func TestTheRootFolderIsNeverRemoved(t *testing.T) {
	for _, name := range []string{"/", "//", "/etc/.."} {
		if _, err := (Absent{}).Changes(Info{Path: name, Kind: Directory}); err == nil {
			t.Errorf("planned to remove %s", name)
		}
	}
}

func TestLabelsAndFlagsAreCompared(t *testing.T) {
	info := Info{Kind: Regular, label: "system_u:object_r:etc_t:s0:c1", flags: "ie"}
	for attrs, want := range map[Attrs]string{
		{SEType: "etc_t", SELevel: "s0:c1"}: "", {SEType: "bin_t"}: "label: system_u:object_r:bin_t:s0:c1\n",
		{Attributes: "+i"}: "", {Attributes: "i"}: "", {Attributes: "-a"}: "", {Attributes: "-i"}: "attributes: -i\n", {Attributes: "a"}: "attributes: =a\n",
	} {
		changes, err := attrs.Changes(info)
		if got := append(changes, runner.Change{})[0].After; got != want || err != nil {
			t.Errorf("%+v: got %q, %v; want %q", attrs, got, err, want)
		}
	}
}
