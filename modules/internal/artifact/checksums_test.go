package artifact

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/modules/internal/hostfs"
)

func TestFindDigest(t *testing.T) {
	a, b := hostfs.SHA256.Sum("a"), hostfs.SHA256.Sum("b")
	for checksums, want := range map[string]string{
		a + "\n":                              a,
		strings.ToUpper(a) + " *k3s\r\n":      a,
		"SHA256 (k3s) = " + a:                 a,
		a + "  _out/k3s":                      a,
		b + "  old/k3s\n" + a + "  ./k3s":     a,
		b + "  k3s-arm64":                     "",
		b + "  my-k3s":                        "",
		a + "\n" + b:                          "",
		a + "  k3s\n" + b + "  k3s":           "",
		a[1:] + "  k3s":                       "",
		"<html>sign in to the network</html>": "",
	} {
		if got, err := FindDigest(checksums, "k3s", 64); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", checksums, got, err, want)
		}
	}
}

func TestEachNameGetsItsOwnDigest(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	names := []string{"k3s", "k3s-arm64", "k3s-armhf", "k3s.sig", "rke2-k3s", "k3", "k3s images"}
	for range 200 {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		listed, checksums := random.IntN(len(names)), ""
		for _, name := range names[:listed] {
			checksums += fmt.Sprintf("%s %s%s\n", hostfs.SHA256.Sum(name), []string{" ", "*", " ./"}[random.IntN(3)], name)
		}
		for i, name := range names {
			if got, err := FindDigest(checksums, name, 64); (err == nil) != (i < listed) || err == nil && got != hostfs.SHA256.Sum(name) {
				t.Fatalf("%s in\n%s: got %q, %v", name, checksums, got, err)
			}
		}
	}
}

func TestArchitecture(t *testing.T) {
	for machine, want := range map[string]string{"x86_64\n": "amd64", "aarch64": "arm64", "arm64": "arm64", "armv7l": "arm", "s390x": "s390x", "i686": ""} {
		if got, err := Architecture(machine); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", machine, got, err)
		}
	}
}
