package vault

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// byAnsible is what ansible-core 2.20 made of "fixed" with the password "key" and the salt "pepper".
const byAnsible = `$ANSIBLE_VAULT;1.2;AES256;mine
3730363537303730363537320a343933383832373662316431393835333034633431383536636531
643064336534363365336331393431623161356133353734346564316333376462383931320a3561
353437653737626361323132396139373864613334356264643936633665
`

func keyring(secrets ...Secret) *Keyring {
	k := &Keyring{}
	for _, secret := range secrets {
		k.Add(secret)
	}
	return k
}

func TestTheFormatIsAnsibles(t *testing.T) {
	if sealed, err := Encrypt([]byte("fixed"), Secret{"mine", "key"}, []byte("pepper")); string(sealed) != byAnsible {
		t.Errorf("got %s, %v", sealed, err)
	}
	keys := keyring(Secret{"mine", "wrong"}, Secret{"other", "key"})
	for _, text := range []string{byAnsible, strings.ReplaceAll(byAnsible, "\n", "\r\n")} {
		if plaintext, secret, err := keys.Open([]byte(text)); string(plaintext) != "fixed" || secret != (Secret{"mine", "key"}) {
			t.Errorf("got %q, %v, %v", plaintext, secret, err)
		}
	}
	keys.MatchIDs = true
	if _, _, err := keys.Open([]byte(byAnsible)); !strings.Contains(diag.HintOf(err), "--vault-id mine@") {
		t.Errorf("with matching ids: %v", err)
	}
}

func TestWhatIsSealedOpensUnlessItIsAltered(t *testing.T) {
	random, secret := rand.New(rand.NewPCG(1, 2)), Secret{DefaultID, "pässword"}
	keys := keyring(secret)
	for size := range 40 {
		plaintext := make([]byte, size)
		for i := range plaintext {
			plaintext[i] = byte(random.Uint32())
		}
		sealed, _ := Encrypt(plaintext, secret, nil)
		if got, _, err := keys.Open(sealed); err != nil || !bytes.Equal(got, plaintext) {
			t.Fatalf("%x gives %x, %v", plaintext, got, err)
		}
		at := random.IntN(len(sealed) - 1)
		altered := bytes.Clone(sealed)
		altered[at] = "01"[altered[at]&1^1]
		for _, bad := range [][]byte{altered, sealed[:at]} {
			if got, _, err := keys.Open(bad); err == nil {
				t.Fatalf("%q opens as %x", bad, got)
			}
		}
	}
}

func TestConcealing(t *testing.T) {
	keys := keyring(Secret{DefaultID, "the-password"})
	keys.Conceal(value.NewDict("port", 22, "pin", 482913, "on", true, "url", value.Trust("db://u:hunter22@{{ host }}/x", diag.Pos{})))
	keys.concealFile([]byte("[db]\ntoken = \"abc-def\"\nkey: uvw-xyz{{ suffix }}\n"))
	got := keys.Masker().Text("the-password 22 482913 True db://u:hunter22@h/x abc-def uvw-xyz")
	if want := "# 22 # True #h/x # #"; strings.ReplaceAll(got, "********", "#") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkMaskingUnusedValues(b *testing.B) {
	secret, sealed := Secret{Password: "the-password"}, make([]string, 100)
	for i := range sealed {
		data, err := Encrypt([]byte("a secret"), secret, nil)
		if err != nil {
			b.Fatal(err)
		}
		sealed[i] = string(data)
	}
	for b.Loop() {
		var keys Keyring
		keys.Add(secret)
		for _, value := range sealed {
			keys.Value(value)
		}
		keys.Masker().Text("the first output")
	}
}
