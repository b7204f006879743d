package sshlogin

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/transport/sshconfig"
)

// chooseAlgorithms fills in config. known are the algorithms of the host's keys in known_hosts,
// which must come first: a server shown another would seem to have changed its key.
func chooseAlgorithms(config *ssh.ClientConfig, s *sshconfig.Settings, known []string) {
	good, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	// Of the safe choices, these cost the least processor time.
	config.KeyExchanges = prefer(choose(s.KeyExchanges, good.KeyExchanges, weak.KeyExchanges), ssh.KeyExchangeCurve25519)
	config.Ciphers = prefer(choose(s.Ciphers, good.Ciphers, weak.Ciphers), ssh.CipherAES128GCM)
	config.MACs = choose(s.MACs, good.MACs, weak.MACs)
	hostKeys := prefer(choose(s.HostKeyAlgorithms, good.HostKeys, weak.HostKeys), ssh.KeyAlgoED25519)
	config.HostKeyAlgorithms = prefer(hostKeys, known...)
}

// choose applies a list from ssh_config, which may add to (+), remove from (-), lead (^) or replace the usual ones.
func choose(list string, usual, weak []string) []string {
	if list == "" {
		return usual
	}
	var named []string
	for pattern := range strings.SplitSeq(strings.TrimLeft(list, "+-^"), ",") {
		for _, name := range slices.Concat(usual, weak) {
			if matches, _ := path.Match(strings.TrimSuffix(pattern, "@libssh.org"), name); matches && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(usual), func(name string) bool { return slices.Contains(named, name) })
	switch list[0] {
	case '+':
		return prefer(append(others, named...), usual...)
	case '-':
		return others
	case '^':
		return append(named, others...)
	}
	// Never nil, which would mean the library's defaults.
	return append([]string{}, named...)
}

// prefer moves those of first that list has to its front.
func prefer(list []string, first ...string) []string {
	rank := func(name string) int {
		if i := slices.Index(first, name); i >= 0 {
			return i
		}
		return len(first)
	}
	slices.SortStableFunc(list, func(a, b string) int { return rank(a) - rank(b) })
	return list
}
