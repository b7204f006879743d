package lifecycle

import (
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
)

func TestWhichReleaseCanRunABackup(t *testing.T) {
	archived := versions.Version{Major: 1, Minor: 33, Patch: 4}
	for _, d := range cluster.Distributions() {
		for minor, want := range map[int]bool{32: false, 33: true, 34: d != cluster.Kubeadm, 35: false} {
			if err := checkVersion(d, archived, versions.Version{Major: 1, Minor: minor}); (err == nil) != want {
				t.Errorf("%s 1.%d: %v", d, minor, err)
			}
		}
	}
}

func TestBothFormsOfATokenHaveOnePassword(t *testing.T) {
	for _, secret := range []string{"plain", "with:colon", "with::two"} {
		for _, token := range []string{secret, "K10" + strings.Repeat("a", 64) + "::server:" + secret + "\n"} {
			if got := password(token); got != secret {
				t.Errorf("%q has the password %q", token, got)
			}
		}
	}
}

func TestASecretKeyGivenAsARecipientIsNotShown(t *testing.T) {
	if err := (backupArgs{Recipients: []string{"AGE-SECRET-KEY-1LAB"}}).Validate(); err == nil || strings.Contains(err.Error(), "1LAB") {
		t.Errorf("got %v", err)
	}
}
