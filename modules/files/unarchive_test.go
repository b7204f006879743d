package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"example.com/runner/testdata/playtest"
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
		{whole, "extra_opts: [--transform, s/a/b/]", "cannot have --transform"},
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
