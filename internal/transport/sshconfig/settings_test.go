package sshconfig

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func withHome(t *testing.T, files map[string]string) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for name, content := range files {
		path := filepath.Join(home, ".ssh", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "$HOME", home)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

// bothWays runs a test through OpenSSH and through the library, which must agree.
func bothWays(t *testing.T, test func(*testing.T)) {
	t.Run("ssh -G", func(t *testing.T) {
		if _, err := exec.LookPath("ssh"); err != nil {
			t.Skip("OpenSSH is not installed")
		}
		test(t)
	})
	t.Run("library", func(t *testing.T) {
		t.Setenv("PATH", "")
		test(t)
	})
}

const sample = `
Include $HOME/.ssh/more/*
Host web*	db !web9
	HostName %h.example
	User=deploy
	Port 2222 # not the usual one
	IdentityFile "~/.ssh/%r key"
	ProxyJump a,ops@[2001:db8::1]:23
	ServerAliveInterval 1m
	StrictHostKeyChecking accept-new
	UserKnownHostsFile $HOME/one $HOME/two
Host piped
	ProxyCommand nc "%h" %p %%
Host *
	User everyone
`

func TestResolve(t *testing.T) {
	home := withHome(t, map[string]string{"config": sample, "more/first": "Host db\n\tPort 5\n"})
	summary := func(s *Settings) string {
		text := fmt.Sprintf("%s@%s", s.User, s.Address())
		if !s.DefaultKeyFiles {
			text += fmt.Sprintf(" keys %q", s.KeyFiles)
		}
		if s.Jump != nil {
			text += fmt.Sprintf(" via %s@%s:%d %s", s.Jump.User, s.Jump.Host, s.Jump.Port, s.Jump.Args)
		}
		return strings.ReplaceAll(strings.TrimSpace(text+" "+s.ProxyCommand), home, "~")
	}
	cases := []struct {
		to   Destination
		want string
	}{
		{Destination{Host: "web1"}, `deploy@web1.example:2222 keys ["~/.ssh/deploy key"] via ops@2001:db8::1:23 -J 'a'`},
		{Destination{Host: "db", Args: "-J none"}, `deploy@db.example:5 keys ["~/.ssh/deploy key"]`},
		{Destination{Host: "web9"}, "everyone@web9:22"},
		{Destination{Host: "[2001:db8::7]", KeyFile: "~/50%h"}, `everyone@[2001:db8::7]:22 keys ["~/50%h"]`},
		{Destination{Host: "piped"}, `everyone@piped:22 nc "piped" 22 %`},
		{Destination{Host: "piped", Args: "-Jb"}, "everyone@piped:22 via @b:0"},
		{Destination{Host: "other", Args: `-4Cp 7 -l me -i k1 -o "IdentityFile k2" -o HostName=real -o Port=8`}, `me@real:7 keys ["k1" "k2"]`},
		{Destination{Host: "web1", User: "u", Port: 9, KeyFile: "k", Args: `-l me -p 7 -o ProxyCommand="x %r 'y'"`}, `u@web1.example:9 keys ["k" "~/.ssh/u key"] x u 'y'`},
	}
	bothWays(t, func(t *testing.T) {
		for _, c := range cases {
			s, err := Resolve(t.Context(), c.to)
			if err != nil {
				t.Fatal(err)
			}
			if got := summary(s); got != c.want {
				t.Errorf("%+v:\ngot  %s\nwant %s", c.to, got, c.want)
			}
		}
		s, _ := Resolve(t.Context(), Destination{Host: "db"})
		if !s.AcceptNewHostKeys || s.AliveInterval != time.Minute || !slices.Equal(s.UserKnownHostsFiles, []string{home + "/one", home + "/two"}) {
			t.Errorf("got %+v", s)
		}
		s, _ = Resolve(t.Context(), Destination{Host: "other"})
		if s.AcceptNewHostKeys || s.AliveInterval != 15*time.Second || s.UserKnownHostsFiles[0] != home+"/.ssh/known_hosts" {
			t.Errorf("got %+v", s)
		}
	})
}

func TestMatchNeedsOpenSSH(t *testing.T) {
	withHome(t, map[string]string{"config": "Match user me\n\tPort 7\n"})
	bothWays(t, func(t *testing.T) {
		s, err := Resolve(t.Context(), Destination{Host: "h", User: "me"})
		if os.Getenv("PATH") == "" {
			if err == nil || !strings.Contains(err.Error(), "config:1") {
				t.Errorf("got %v", err)
			}
		} else if err != nil || s.Port != 7 {
			t.Errorf("got %+v, %v", s, err)
		}
	})
}

func TestSSHRunsOnlyWhenItCouldMatter(t *testing.T) {
	home := withHome(t, map[string]string{
		"ssh":  "#!/bin/sh\necho it ran >&2; exit 1",
		"dull": "Host *\nSendEnv LANG\nHashKnownHosts yes\nKexAlgorithms -diffie*\nGSSAPIAuthentication yes", "keen": "Port 3",
	})
	if err := os.Chmod(home+"/.ssh/ssh", 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", home+"/.ssh")
	if s, err := Resolve(t.Context(), Destination{Host: "h", Args: "-F ~/.ssh/dull -o ControlMaster=auto -o User=u"}); err != nil || !s.HashKnownHosts || len(s.Ignored) > 0 {
		t.Errorf("got %+v, %v", s, err)
	}
	for _, args := range []string{"-F ~/.ssh/keen", "-F none -o Typo=1"} {
		if _, err := Resolve(t.Context(), Destination{Host: "h", Args: args}); err == nil || !strings.Contains(err.Error(), "it ran") {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	withHome(t, map[string]string{"circle": "Include circle"})
	for want, to := range map[string]Destination{
		`"-oX" is not a host`:     {Host: "-oX"},
		`"a;b" is not a host`:     {Host: "a;b"},
		"safely":                  {Host: "h", User: "$(id)", Args: "-o ProxyCommand='x %r'"},
		"quote is not closed":     {Host: "h", Args: "-o 'a"},
		"-p needs a value":        {Host: "h", Args: "-p"},
		`"70000" is not a port`:   {Host: "h", Port: 70000},
		`"word" is not an option`: {Host: "h", Args: "word"},
		"-N is not supported":     {Host: "h", Args: "-N"},
		"no such file":            {Host: "h", Args: "-F /no/such/config"},
		"circle":                  {Host: "h", Args: "-F ~/.ssh/circle"},
		`"maybe" is none of`:      {Host: "h", Args: "-o StrictHostKeyChecking=maybe"},
		`"soon" is not a time`:    {Host: "h", Args: "-o ConnectTimeout=soon"},
	} {
		if _, err := Resolve(t.Context(), to); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", to, err, want)
		}
	}
}

func TestSplitWordsAgreesWithSh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		var text string
		for range random.IntN(10) {
			text += []string{"a", "=", " ", "\t", "'", `"`, `\`}[random.IntN(7)]
		}
		text += "z"
		want, refused := exec.Command("/bin/sh", "-c", `printf '%s|' `+text).Output()
		words, err := splitWords(text)
		if (err != nil) != (refused != nil) || err == nil && strings.Join(words, "|")+"|" != string(want) {
			t.Errorf("%s: got %q, %v; sh gives %q, %v", text, words, err, want, refused)
		}
	}
}
