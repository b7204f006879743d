package redact

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var shapes = []string{
	"password: %s\n",
	"  adminPassword: '%s'\n",
	"password: |\n  first\n\n  %s\n",
	"- name: DB_PASSWORD\n  value: %s\n",
	"    - --oidc-client-secret=%s\n",
	"kube-apiserver --auth-token=%s\n",
	"  \"api_key\": \"%s\",\n",
	"identitytoken = \"%s\"\n",
	"AWS_SECRET_ACCESS_KEY=%s\n",
	"endpoint: https://user:%s@mirror.example/v2\n",
	"deb [signed-by=/k] https://user:p@%s@mirror.example/ /\n",
	"tls.key: |\n  -----BEGIN EC PRIVATE KEY-----\n  %s\n  -----END EC PRIVATE KEY-----\n",
}

func TestNoCredentialIsShownAndAChangeIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var before, after string
		changes, count := false, 1+random.IntN(4)
		for i, shape := range random.Perm(len(shapes))[:count] {
			old, next := fmt.Sprint("hunter", random.IntN(3)), fmt.Sprint("hunter", random.IntN(3))
			before += fmt.Sprintf(shapes[shape]+"plain%d: 1\n", old, i)
			after += fmt.Sprintf(shapes[shape]+"plain%d: 1\n", next, i)
			changes = changes || old != next
		}
		a, b := Diff(before, after)
		if strings.Contains(a+b, "hunter") || (a != b) != changes || strings.Count(b, "plain") != count {
			t.Fatalf("from\n%s\nto\n%s\nis shown as from\n%s\nto\n%s", before, after, a, b)
		}
	}
}

func TestWhatOnlyNamesACredentialIsShown(t *testing.T) {
	const text = `secretName: tls
automountServiceAccountToken: false
secret:
  name: tls
- --token-auth-file=/etc/tokens
- name: DB_PASSWORD
  valueFrom: {}
- name: LEVEL
  value: debug
password: (hidden, changed)
url: https://mirror.example:5000/a@b`
	if _, got := Diff("", text); got != text {
		t.Errorf("got:\n%s", got)
	}
}
