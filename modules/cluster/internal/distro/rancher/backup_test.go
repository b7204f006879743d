package rancher

import (
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/internal/hostfs"
)

func archived(text string) token {
	return archivedToken(backup.Archive{Files: map[string]string{tokenEntry: text}})
}

func TestBothFormsOfATokenHaveOnePassword(t *testing.T) {
	for _, secret := range []string{"plain", "with:colon", "with::two"} {
		for _, token := range []string{secret, "K10" + strings.Repeat("a", 64) + "::server:" + secret + "\n"} {
			if got := archived(token).password(); got != secret {
				t.Errorf("%q has the password %q", token, got)
			}
		}
	}
}

func TestATokenMustOpenTheSnapshot(t *testing.T) {
	pinned := string(secure("ca", "server", ""))
	traces := backup.Traces{BootstrapKeys: []string{hostfs.SHA256.Sum("new")[:12]}}
	for token, opens := range map[string]bool{"new\n": true, pinned + "new\n": true, pinned + "old\n": false} {
		if err := checkTokenOpens(archived(token), traces); (err == nil) != opens {
			t.Errorf("%q: %v", token, err)
		}
	}
}
