package accounts

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestKeyLinesAreReadAndWrittenBack(t *testing.T) {
	for line, want := range map[string]publicKey{
		"ssh-rsa AAAA":                        {"", "ssh-rsa", "AAAA", ""},
		"ssh-ed25519 AAAA= about ssh-rsa key": {"", "ssh-ed25519", "AAAA=", "about ssh-rsa key"},
		"ssh-ed25519 AAAA ssh-rsa BBBB":       {"", "ssh-ed25519", "AAAA", "ssh-rsa BBBB"},
		`no-pty,command="echo \"a ssh-rsa B\"" sk-ssh-ed25519@openssh.com AAAA me`: {
			`no-pty,command="echo \"a ssh-rsa B\""`, "sk-ssh-ed25519@openssh.com", "AAAA", "me"},
	} {
		if got, ok := parseKey(line + "\r\n"); !ok || got != want || strings.TrimSpace(got.String()) != line {
			t.Errorf("%s: got %#v", line, got)
		}
	}
	for _, line := range []string{"", "# ssh-rsa AAAA", "#ssh-rsa AAAA", "ssh-rsa", "-----BEGIN OPENSSH PRIVATE KEY-----"} {
		if key, ok := parseKey(line); ok {
			t.Errorf("%q is read as %#v", line, key)
		}
	}
}

func TestEditingKeysSettlesAndKeepsOtherLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pool := []string{"ssh-rsa AAAA one", "no-pty ssh-rsa AAAA", "ssh-rsa BBBB", "ssh-ed25519  CCCC  x", "# remark", "", "nonsense"}
	for range 500 {
		var lines []string
		for range random.IntN(6) {
			lines = append(lines, pool[random.IntN(len(pool))])
		}
		key, _ := parseKey(pool[random.IntN(4)])
		text, present, exclusive := strings.Join(lines, "\n"), random.IntN(2) == 0, random.IntN(2) == 0
		edited := editKeys(text, []publicKey{key}, present, exclusive)
		for _, other := range []string{"# remark", "nonsense", "BBBB"} {
			want := strings.Count(text, other)
			if exclusive && present {
				want = 0
			}
			if other != key.data && strings.Count(edited, other) != want {
				t.Fatalf("want %q %d times after editing %q: %q", other, want, text, edited)
			}
		}
		if strings.Count(edited, key.data) != map[bool]int{true: 1}[present] || editKeys(edited, []publicKey{key}, present, exclusive) != edited {
			t.Fatalf("%q with %v, present %v: %q", text, key, present, edited)
		}
	}
}

func TestPasswordField(t *testing.T) {
	yes, no, hash := new(true), new(false), new("$new")
	for _, c := range []struct {
		args       shadowArgs
		isNew      bool
		have, want string
	}{
		{shadowArgs{Password: hash, UpdatePassword: "always"}, false, "$old", "$new"},
		{shadowArgs{Password: hash, UpdatePassword: "on_create"}, false, "$old", "$old"},
		{shadowArgs{Password: hash, UpdatePassword: "on_create", PasswordLock: yes}, true, "!", "!$new"},
		{shadowArgs{Password: hash, UpdatePassword: "always"}, false, "!$new", "!$new"},
		{shadowArgs{PasswordLock: yes}, false, "!$old", "!$old"},
		{shadowArgs{PasswordLock: no}, false, "!$old", "$old"},
		{shadowArgs{PasswordLock: no}, false, "!!", "!!"},
	} {
		if got := c.args.hash(c.isNew, c.have); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
