package certs

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestCertificatesComeInOrderOfExpiry(t *testing.T) {
	source, now := rand.NewChaCha8([32]byte{1}), time.Unix(1_800_000_000, 0)
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	for range 20 {
		printed, due := "spoilt\x00no certificate\x00", 0
		days := rand.New(source).Perm(80)[:6]
		for i := range days {
			days[i] -= 20
			template := &x509.Certificate{NotAfter: now.Add(time.Duration(days[i]*24+12) * time.Hour), IsCA: i == 0, BasicConstraintsValid: true}
			der, err := x509.CreateCertificate(source, template, template, key.Public(), key)
			if err != nil {
				t.Fatal(err)
			}
			printed += fmt.Sprintf("%d\x00%s\x00", days[i], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
			if i > 0 && days[i] < 30 {
				due++
			}
		}
		report := parse(printed)
		var got []int
		for _, c := range report.Certificates {
			got = append(got, c.DaysLeft(now))
			if text := c.Describe(now); strings.Contains(text, "expired") != (c.Path[0] == '-') {
				t.Errorf("%s days are described as %q", c.Path, text)
			}
		}
		slices.Sort(days)
		if !slices.Equal(got, days) || len(report.Due(now.Add(30*24*time.Hour), false)) != due || !slices.Equal(report.Unreadable, []string{"spoilt"}) {
			t.Fatalf("got %+v, want the days %v with %d due", report, days, due)
		}
	}
}
