package sshlogin

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/transport/sshconfig"
)

func TestChoose(t *testing.T) {
	for list, want := range map[string]string{
		"": "a1 a2 b", "b,old,unheard-of": "b old", "+old,a1": "a1 a2 b old", "-a*": "b", "^old,b": "old b a1 a2", "unheard-of": "",
	} {
		got := choose(list, []string{"a1", "a2", "b"}, []string{"old"})
		if got == nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", list, got, want)
		}
	}
}

func TestCheapAndKnownAlgorithmsComeFirst(t *testing.T) {
	var config ssh.ClientConfig
	chooseAlgorithms(&config, &sshconfig.Settings{}, []string{ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512})
	if config.KeyExchanges[0] != ssh.KeyExchangeCurve25519 || config.HostKeyAlgorithms[0] != ssh.KeyAlgoRSASHA512 {
		t.Errorf("got %q and %q", config.KeyExchanges, config.HostKeyAlgorithms)
	}
	chooseAlgorithms(&config, &sshconfig.Settings{KeyExchanges: ssh.KeyExchangeMLKEM768X25519}, nil)
	if len(config.KeyExchanges) != 1 || config.KeyExchanges[0] != ssh.KeyExchangeMLKEM768X25519 {
		t.Errorf("got %q", config.KeyExchanges)
	}
}
