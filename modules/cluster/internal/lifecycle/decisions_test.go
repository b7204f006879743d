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
		for minor, want := range map[int]bool{32: false, 33: true, 34: d != "kubeadm", 35: false} {
			if err := checkVersion(d, archived, versions.Version{Major: 1, Minor: minor}); (err == nil) != want {
				t.Errorf("%s 1.%d: %v", d, minor, err)
			}
		}
	}
}

func TestASecretKeyGivenAsARecipientIsNotShown(t *testing.T) {
	if err := (backupArgs{Recipients: []string{"AGE-SECRET-KEY-1LAB"}}).Validate(); err == nil || strings.Contains(err.Error(), "1LAB") {
		t.Errorf("got %v", err)
	}
}
