package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"example.com/runner/runner/playtest"
)

// Each regular member holds its own base name.
var appMembers = []tar.Header{
	{Name: "app/", Typeflag: tar.TypeDir, Mode: 0o755},
	{Name: "app/bin/run", Mode: 0o750},
	{Name: "app/bin/same", Typeflag: tar.TypeLink, Linkname: "app/bin/run", Mode: 0o750},
	{Name: "app/latest", Typeflag: tar.TypeSymlink, Linkname: "bin/run", Mode: 0o777},
	{Name: "app/doc/" + strings.Repeat("long ", 30) + "\\name.txt", Mode: 0o644},
}

func packed(t *testing.T, format string, members ...tar.Header) string {
	must := func(_ any, err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var plain, out bytes.Buffer
	tarred, zipped := tar.NewWriter(&plain), zip.NewWriter(&out)
	for _, header := range members {
		var content string
		if header.Typeflag == 0 {
			content = header.Name[strings.LastIndex(header.Name, "/")+1:]
		}
		header.Size = int64(len(content))
		must(nil, tarred.WriteHeader(&header))
		must(io.WriteString(tarred, content))
		if format == "zip" && header.Typeflag != tar.TypeLink {
			entry := &zip.FileHeader{Name: header.Name}
			entry.SetMode(header.FileInfo().Mode() & (fs.ModePerm | fs.ModeType))
			member, err := zipped.CreateHeader(entry)
			must(nil, err)
			must(io.WriteString(member, content+header.Linkname))
		}
	}
	must(nil, tarred.Close())
	var packer io.WriteCloser
	var err error
	switch format {
	case "tar":
		return plain.String()
	case "zip":
		must(nil, zipped.Close())
		return out.String()
	case "gz":
		packer = gzip.NewWriter(&out)
	case "xz":
		packer, err = xz.NewWriter(&out)
	case "zst":
		packer, err = zstd.NewWriter(&out)
	}
	must(nil, err)
	must(packer.Write(plain.Bytes()))
	must(nil, packer.Close())
	return out.String()
}

func TestEveryFormatIsUnpackedAndMended(t *testing.T) {
	for _, format := range []string{"tar", "gz", "xz", "zst", "zip"} {
		p := playtest.Local(t, Modules()...)
		p.Write("files/archive", packed(t, format, appMembers...))
		task := playtest.Tasks("- unarchive: {src: archive, dest: .}")
		p.Converge(task)
		p.Write(appMembers[4].Name, "spoilt")
		p.Run(task).WantChanged("unpack 1 of")
		if p.Read("app/latest") != "run" || p.Read(appMembers[4].Name) == "spoilt" {
			t.Errorf("%s was not unpacked", format)
		}
	}
}

func TestChoosingMembers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, packed(t, "gz", appMembers...))
	}))
	defer server.Close()
	for arguments, want := range map[string]string{
		"include: [app/bin]":                                 "./app/bin/run ./app/bin/same",
		"exclude: ['*.txt', bin]":                            "./app/latest",
		"extra_opts: [--strip-components, '2', 'app/*/run']": "./run",
		"creates: out":                                       "",
	} {
		p := playtest.Local(t, Modules()...)
		shell := localShell(t, p.Dir)
		shell("mkdir out")
		p.Run(playtest.Tasks("- unarchive: {remote_src: true, dest: out, src: '" + server.URL + "', " + arguments + "}")).WantOK()
		if got := strings.Join(strings.Fields(shell("cd out; find . ! -type d | sort")), " "); got != want {
			t.Errorf("%s unpacked %q, want %q", arguments, got, want)
		}
	}
}

func TestABadArchiveUnpacksNothing(t *testing.T) {
	whole := packed(t, "gz", appMembers...)
	for _, c := range []struct{ archive, arguments, cause string }{
		{whole[:len(whole)-6], "", "unexpected EOF"},
		{strings.Repeat("plain text\n", 100), "", "no zip or tar"},
		{whole, "include: [nothing]", "no member nothing"},
		{whole, "extra_opts: [--to-command, cat]", "cannot have --to-command"},
		{whole, "extra_opts: [--transform, 's,^,../,']", "outside dest"},
		{packed(t, "zip", tar.Header{Name: "fine"}, tar.Header{Name: "../escaped"}), "", "outside dest"},
		{packed(t, "tar", tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "up/escaped"}), "", "no directory"},
	} {
		p := playtest.Local(t, Modules()...)
		p.Write("files/archive", c.archive)
		localShell(t, p.Dir)("mkdir out")
		p.Run(playtest.Tasks("- unarchive: {src: archive, dest: out, " + c.arguments + "}")).WantFailed(c.cause)
		if left, _ := os.ReadDir(p.Dir + "/out"); len(left) > 0 {
			t.Errorf("%s: unpacked %v", c.cause, left)
		}
	}
}

// inEveryPlace has an archive unpacked from here, and by the host's own tar.
func inEveryPlace(t *testing.T, archive string, test func(t *testing.T, p *playtest.Project, unpack func(arguments string) string)) {
	for name, source := range map[string]string{"local": "src: archive", "on the host": "src: files/archive, remote_src: true"} {
		t.Run(name, func(t *testing.T) {
			p := playtest.Local(t, Modules()...)
			p.Write("files/archive", archive)
			localShell(t, p.Dir)("mkdir out")
			test(t, p, func(arguments string) string {
				return playtest.Tasks("- unarchive: {" + source + ", dest: out, " + arguments + "}")
			})
		})
	}
}

func TestWhateverAnInterruptionLeavesIsMended(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("owners are set only by root")
	}
	members := slices.Clone(appMembers)
	for i := range members {
		// The name counts where the host has it, and else the number.
		members[i].Uname, members[i].Uid, members[i].Gname, members[i].Gid = "daemon", 4321, "no-such-group", 4322
	}
	const describe = `cd out; find . -mindepth 1 -printf '%p %y %m %U %G %n %l\n' | sort; cat app/bin/*`
	inEveryPlace(t, packed(t, "gz", members...), func(t *testing.T, p *playtest.Project, unpack func(string) string) {
		shell := localShell(t, p.Dir)
		p.Converge(unpack(""))
		whole := shell(describe)
		if !strings.Contains(whole, "./app d 755 1 4322") {
			t.Fatalf("unpacked:\n%s", whole)
		}
		for _, damage := range []string{"chmod 700 app", "chown 0 app", "chgrp 0 app/bin/run", "chown -h 0 app/latest", "chmod 600 app/doc/*",
			"printf nur >app/bin/run; touch -d @0 app/bin/run", "truncate -s 1 app/doc/*", "rm app/latest; : >app/latest"} {
			shell("cd out; " + damage)
			p.Converge(unpack(""))
			if got := shell(describe); got != whole {
				t.Errorf("after %s:\n%s\nwant:\n%s", damage, got, whole)
			}
		}
		p.Converge(unpack("owner: bin, mode: 'go-rwx'"))
		if got := shell("stat -c '%U %g %a' out/app out/app/bin/run"); got != "bin 4322 700\nbin 4322 700\n" {
			t.Errorf("got %q", got)
		}
		// app/bin is no member, so it has the mode of any new folder.
		shell("rm -r out/app")
		p.Converge(unpack("mode: 'go-rwx'"))
		shell("mkdir usual; [ $(stat -c %a out/app/bin) = $(stat -c %a usual) ] && [ $(stat -c %a out/app) = 700 ]")
	})
}

func TestCreatesDoesNotHideAnInterruption(t *testing.T) {
	inEveryPlace(t, packed(t, "gz", appMembers...), func(t *testing.T, p *playtest.Project, unpack func(string) string) {
		shell := localShell(t, p.Dir)
		const killed = "#!/bin/sh\ncase $* in *-xp*|*--extract*) mkdir out/app; exit 137;; esac\n"
		p.Write("bin/tar", killed+"exec "+strings.TrimSpace(shell("command -v tar"))+` "$@"`)
		shell("chmod +x bin/tar")
		task := unpack("creates: out/app")
		p.Run(task + "      environment: {PATH: " + p.Dir + "/bin}\n").WantFailed("137")
		p.Converge(task)
		shell(`[ "$(ls -A out)" = app ] && rm out/app/bin/run`)
		p.Run(task).WantUnchanged()
	})
}

// Both ways must leave what GNU tar leaves, whatever the names.
func TestRandomArchivesAreUnpackedAsByTar(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 18))
	pieces := []string{"a", "b", " ", `\`, "'", `"`, "*", "[", "-", "é", "\xff", "\n", ": Mode differs", " -> ", "??="}
	members := []tar.Header{{Name: "./", Typeflag: tar.TypeDir, Mode: 0o755}, {Name: "./top/", Typeflag: tar.TypeDir, Mode: 0o755}}
	folder := "./top/"
	for i := range 40 {
		header := tar.Header{Name: fmt.Sprint(folder, pieces[random.IntN(len(pieces))], i, pieces[random.IntN(len(pieces))]),
			Mode: 0o700 | random.Int64N(0o100)&^0o022, Format: tar.FormatGNU}
		switch random.IntN(6) {
		case 0:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
			folder = header.Name
		case 1:
			header.Typeflag, header.Linkname = tar.TypeSymlink, "a/"+pieces[random.IntN(len(pieces))]
		}
		members = append(members, header)
	}
	const describe = `; find . -mindepth 1 -printf '%p %y %m %l\0' -type f -exec cat {} \; -printf '\0' | sort -z`
	inEveryPlace(t, packed(t, "gz", members...), func(t *testing.T, p *playtest.Project, unpack func(string) string) {
		shell := localShell(t, p.Dir)
		for _, option := range []string{"--overwrite", "--strip-components=2",
			`--transform=s,^\./t\(o*\)p,\1-&,;s/[ab]\+/X/g`, `--xform=s/(A|b)+/$/xiS`} {
			want := shell("rm -r out; mkdir out; cd out; tar -xpf ../files/archive '" + option + "'" + describe)
			shell("rm -r out; mkdir out")
			task := unpack("extra_opts: ['" + option + "']")
			p.Converge(task)
			shell(`find out -type f -name '*[37]*' -exec sh -c 'for f; do printf / 1<>"$f"; done' sh {} +`)
			spoilt := strings.Count(shell(`find out -type f -name '*[37]*' -printf x`), "x")
			p.Run(task).WantChanged(fmt.Sprintf("unpack %d of", spoilt))
			if got := shell("cd out" + describe); got != want {
				t.Errorf("%s:\n%q\nwant:\n%q", option, got, want)
			}
		}
	})
}

func TestAZipOnTheHostIsUnpackedThere(t *testing.T) {
	if _, err := exec.LookPath("unzip"); err != nil {
		t.Skip(err)
	}
	p := playtest.Local(t, Modules()...)
	shell := localShell(t, p.Dir)
	members := []tar.Header{appMembers[0], appMembers[1], {Name: "app/-odd [name]*", Mode: 0o600}}
	for i := range 600 { // their list is longer than what is read first
		members = append(members, tar.Header{Name: fmt.Sprint("app/many/a-rather-long-name-", i), Mode: 0o644})
	}
	p.Write("[a].zip", packed(t, "zip", members...))
	p.Write("bin/tar", "#!/bin/sh\nexit 1") // which anything that runner had read would need
	shell("chmod +x bin/tar; mkdir out")
	task := playtest.Tasks("- unarchive: {src: '[a].zip', dest: out, remote_src: true}\n  environment: {PATH: " + p.Dir + "/bin}")
	for _, damage := range []string{":", "printf nur >out/app/bin/run", "chmod 700 out/app",
		"echo kept >other; ln -sf ../../../other out/app/bin/run"} {
		shell(damage)
		p.Converge(task)
		if got := shell("cd out/app; stat -c %a . bin/run ./-odd* | xargs; cat bin/run"); got != "755 750 600\nrun" {
			t.Errorf("after %s: %q", damage, got)
		}
	}
	if p.Read("other") != "kept\n" {
		t.Error("a member was written through a link")
	}
}
