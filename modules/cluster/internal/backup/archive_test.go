package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

type memory struct{ bytes.Buffer }

func (m *memory) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(m.Bytes()).ReadAt(p, at)
}

func sample(random *rand.Rand) (Archive, []byte) {
	data := make([]byte, 1+random.IntN(2000))
	for i := range data {
		data[i] = byte(random.IntN(4))
	}
	sum := sha256.Sum256(data)
	data = append(data, sum[:]...)
	return Archive{Manifest: Manifest{Distribution: "k3s", Version: "v1.33.4+k3s1"}, Files: map[string]string{"token": "lab-secret", "pki/ca.crt": "authority"},
		Snapshot: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}, data
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	random, key := rand.New(rand.NewPCG(1, 2)), must(age.GenerateX25519Identity())
	for _, recipients := range [][]age.Recipient{nil, {key.Recipient()}} {
		a, snapshot := sample(random)
		path := filepath.Join(t.TempDir(), "new", "backup")
		if err := a.Save(path, recipients); err != nil {
			t.Fatal(err)
		}
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
			t.Errorf("the mode is %s", mode)
		}
		whole := must(os.ReadFile(path))
		intact := func(content []byte) bool {
			got, err := Read(bytes.NewReader(content), []age.Identity{key}, &memory{})
			if err == nil && (!maps.Equal(got.Files, a.Files) || got.Version != a.Version || !bytes.Equal(must(io.ReadAll(got.OpenSnapshot())), snapshot)) {
				t.Fatal("an archive was accepted with other content")
			}
			return err == nil
		}
		if !intact(whole) {
			t.Fatal("the archive is refused as it was saved")
		}
		for range 300 {
			at, flipped := random.IntN(len(whole)), slices.Clone(whole)
			flipped[at] ^= 1 << random.IntN(8)
			// gzip's header has bytes that mean nothing.
			if intact(flipped) && recipients != nil || intact(whole[:at]) {
				t.Fatalf("damage at byte %d was accepted", at)
			}
		}
	}
}

func TestAnEncryptedArchiveNeedsItsKey(t *testing.T) {
	a, _ := sample(rand.New(rand.NewPCG(3, 4)))
	path := filepath.Join(t.TempDir(), "backup")
	if err := a.Save(path, []age.Recipient{must(age.GenerateX25519Identity()).Recipient()}); err != nil {
		t.Fatal(err)
	}
	for _, keys := range [][]age.Identity{nil, {must(age.GenerateX25519Identity())}} {
		if _, err := Read(bytes.NewReader(must(os.ReadFile(path))), keys, &memory{}); !errors.Is(err, ErrLocked) {
			t.Errorf("with %d keys: %v", len(keys), err)
		}
	}
}

func TestSaveLeavesNothingBadAndOverwritesNothing(t *testing.T) {
	a, snapshot := sample(rand.New(rand.NewPCG(5, 6)))
	dir := t.TempDir()
	if err := a.Save(dir+"/first", nil); err != nil {
		t.Fatal(err)
	}
	if err := a.Save(dir+"/first", nil); err == nil || !strings.Contains(err.Error(), "never overwritten") {
		t.Errorf("a second save: %v", err)
	}
	snapshot[0] ^= 0xff
	if err := a.Save(dir+"/second", nil); err == nil || !strings.Contains(err.Error(), "etcd's checksum") {
		t.Errorf("a spoilt snapshot: %v", err)
	}
	if files := must(os.ReadDir(dir)); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}

func TestGitDoesNotAddAPlainArchive(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	a, _ := sample(rand.New(rand.NewPCG(5, 6)))
	project := t.TempDir()
	must(0, exec.Command("git", "init", project).Run())
	must(0, a.Save(project+"/some/backups/k3s-20270104T120000Z.tar.gz", nil))
	if added := string(must(exec.Command("git", "-C", project, "add", "--dry-run", ".").Output())); added != "add 'some/backups/.gitignore'\n" {
		t.Errorf("git would %s", added)
	}
}

func TestARepackedArchiveIsRefused(t *testing.T) {
	a, _ := sample(rand.New(rand.NewPCG(7, 8)))
	var whole bytes.Buffer
	if err := a.Write(&whole); err != nil {
		t.Fatal(err)
	}
	for want, edit := range map[string]func(name, text string) (string, string){
		"has format 3": func(n, text string) (string, string) {
			return n, strings.Replace(text, `"format": 2`, `"format": 3`, 1)
		},
		"token does not have its checksum": func(n, text string) (string, string) { return n, strings.Replace(text, "lab-secret", "other", 1) },
		"it lacks token":                   func(n, text string) (string, string) { return strings.TrimPrefix(n, "token"), text },
		`"../token" is not one`:            func(n, text string) (string, string) { return strings.Replace(n, "token", "../token", 1), text },
		"does not start with":              func(n, text string) (string, string) { return strings.TrimPrefix(n, manifestName), text },
	} {
		var repacked bytes.Buffer
		zipped := gzip.NewWriter(&repacked)
		to, from := tar.NewWriter(zipped), tar.NewReader(must(gzip.NewReader(bytes.NewReader(whole.Bytes()))))
		for header, err := from.Next(); err == nil; header, err = from.Next() {
			if name, text := edit(header.Name, string(must(io.ReadAll(from)))); name != "" {
				must(0, to.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
				must(io.WriteString(to, text))
			}
		}
		must(0, errors.Join(to.Close(), zipped.Close()))
		if _, err := Read(&repacked, nil, &memory{}); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrDamaged) == (want == "has format 3") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
