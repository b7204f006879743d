package backup

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
)

func stored(key, value string) string {
	return fmt.Sprintf("\n%c%s\x10\xf1\x02\x18\xf1\x02\x20\x01\x2a\x81\x01%s", len(key), key, value)
}

func TestTracesAreFoundWhereverTheyLie(t *testing.T) {
	const encrypted = "k8s:enc:aescbc:v1:aescbckey:"
	random := rand.New(rand.NewPCG(11, 12))
	for record, want := range map[string]Traces{
		`{"id":1,"peerURLs":["https://192.0.2.11:2380"],"name":"a"}`:                                          {Members: []string{"192.0.2.11"}},
		`{"id":1,"peerURLs":["https://[2001:db8::1]:2380"]}`:                                                  {Members: []string{"2001:db8::1"}},
		stored("/bootstrap/0123456789ab", "x"):                                                                {BootstrapKeys: []string{"0123456789ab"}},
		stored("/registry/secrets/a/b.c", encrypted):                                                          {EncryptsSecrets: true},
		stored("/registry/secrets/a/b", "k8s:enc:secretbox:v1:secretboxkey-1:"):                               {EncryptsSecrets: true},
		stored("/registry/secrets/a/b", "k8s:enc:aescbc:v1:the-users-own:"):                                   {},
		stored("/registry/configmaps/a/notes", "/bootstrap/0123456789ab /registry/secrets/a/b is "+encrypted): {},
	} {
		for range 8 {
			snapshot := make([]byte, traceChunk+random.IntN(2*longestTrace)+len(record))
			copy(snapshot[min(traceChunk-random.IntN(len(record)+20)+10, len(snapshot)-len(record)):], record)
			if got, err := ReadTraces(bytes.NewReader(snapshot)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q gives %+v, %v", record, got, err)
			}
		}
	}
}

func TestArchivesOfFormat1Open(t *testing.T) {
	tokenKey := fmt.Sprintf("%x", sha256.Sum256([]byte("the-token-of-the-lab")))[:12]
	for distribution, keys := range map[string][]string{"k3s": {tokenKey}, "kubeadm": nil} {
		file := must(os.ReadFile("../../../../internal/e2e/clusters/lifecycle/testdata/format1-" + distribution + ".tar.gz"))
		a := must(Read(bytes.NewReader(file), nil, &memory{}))
		if a.Format != 1 || a.Distribution != distribution || a.Source() != "node1" || a.Files["pki/ca.crt"] == "" {
			t.Errorf("the manifest is %+v", a.Manifest)
		}
		if got := must(ReadTraces(a.Snapshot)); !reflect.DeepEqual(got, Traces{Members: []string{"192.0.2.11"}, BootstrapKeys: keys}) {
			t.Errorf("%s has the traces %+v", distribution, got)
		}
	}
}

func BenchmarkReadTraces(b *testing.B) {
	snapshot := bytes.Repeat([]byte(stored("/registry/secrets/a/b", string(bytes.Repeat([]byte(`{"a": "/b/c"}`+"\n"), 150)))), 1<<15)
	b.SetBytes(int64(len(snapshot)))
	for b.Loop() {
		must(ReadTraces(bytes.NewReader(snapshot)))
	}
}
