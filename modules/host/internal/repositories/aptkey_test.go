package repositories

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/runner/runner/playtest"
)

func newKey(t *testing.T) publicKey {
	t.Helper()
	config := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}
	var binary bytes.Buffer
	entity, err := openpgp.NewEntity("test", "", "", config)
	if err == nil {
		err = entity.AddSigningSubkey(config)
	}
	if err == nil {
		err = entity.Serialize(&binary)
	}
	if err != nil {
		t.Fatal(err)
	}
	keys, err := readKeys(binary.String())
	if err != nil || len(keys) != 1 || keys[0].fingerprints[0] != fmt.Sprintf("%x", entity.PrimaryKey.Fingerprint) {
		t.Fatalf("got %v, %v", keys, err)
	}
	return keys[0]
}

func TestKeyringsAreReadAsTheyWereWritten(t *testing.T) {
	all, r := []publicKey{newKey(t), newKey(t), newKey(t)}, rand.New(rand.NewPCG(1, 2))
	for range 200 {
		keys, armored := all[r.IntN(3):], r.IntN(2) == 0
		text, _ := writeKeyring(keys, armored)
		if armored && r.IntN(2) == 0 {
			text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		}
		if got, err := readKeys(text); err != nil || !reflect.DeepEqual(got, keys) {
			t.Fatalf("armored %v: got %d of %d keys, %v", armored, len(got), len(keys), err)
		}
		damaged := []byte(text[:1+r.IntN(len(text))])
		damaged[r.IntN(len(damaged))] = byte(r.IntN(256))
		got, _ := readKeys(string(damaged))
		for _, key := range got {
			if len(key.fingerprints) == 0 {
				t.Fatalf("%q gives a key without a fingerprint", damaged)
			}
		}
	}
}

// The keyserver is a stand-in that sends another key besides. The keyring is a file of the test's own.
func TestOnlyTheKeyOfTheIDIsTakenFromAKeyserver(t *testing.T) {
	wanted, other := newKey(t), newKey(t)
	both, _ := writeKeyring([]publicKey{other, wanted}, true)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pks/lookup" && r.FormValue("op") == "get" && strings.HasPrefix(r.FormValue("search"), "0x") {
			fmt.Fprint(w, both)
		}
	}))
	defer server.Close()
	p := playtest.Local(t, Modules()...)
	task := func(id string) string {
		return playtest.Tasks(fmt.Sprintf("- apt_key: {keyserver: %q, id: %q, keyring: %s/own.asc}", "hkp"+server.URL[4:], id, p.Dir))
	}
	p.Run(task("0123456789ABCDEF")).WantFailed("is not the id 0123456789ABCDEF")
	p.Run(task(wanted.fingerprints[1])).WantFailed("is not the id") // a subkey that cannot sign
	p.Converge(task(wanted.fingerprints[2][24:]))
	if got, err := readKeys(p.Read("own.asc")); err != nil || !reflect.DeepEqual(got, []publicKey{wanted}) {
		t.Errorf("got %d keys, %v", len(got), err)
	}
}

func TestKeyserverAddress(t *testing.T) {
	for server, want := range map[string]string{
		"keys.example": "http://keys.example:11371", "hkp://keys.example:80": "http://keys.example:80", "hkps://keys.example": "https://keys.example",
	} {
		if got, err := keyserverAddress(server, "0xab12 cd34"); err != nil || got != want+"/pks/lookup?op=get&options=mr&search=0xAB12CD34" {
			t.Errorf("%s: got %s, %v", server, got, err)
		}
	}
}
