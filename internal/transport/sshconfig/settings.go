// Package sshconfig works out how the user's own ssh would reach a host.
package sshconfig

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Destination is what the inventory says of a host. Empty fields are left to ssh_config.
type Destination struct {
	Host    string
	Port    int
	User    string
	KeyFile string
	Args    string // as for ssh
	Timeout time.Duration
}

// Settings is all that a login needs to know. Paths and tokens are expanded.
type Settings struct {
	HostName string
	Port     int
	User     string

	KeyFiles         []string
	DefaultKeyFiles  bool // nobody named KeyFiles, so the agent's keys go first
	CertificateFiles []string
	IdentitiesOnly   bool
	Agent            string // a socket, or ""
	ForwardAgent     bool
	Methods          []string // of authentication, in order; nil for the usual
	NoMethods        []string
	BatchMode        bool

	HostKeyName           string // in known_hosts, with a port
	UserKnownHostsFiles   []string
	GlobalKnownHostsFiles []string
	HashKnownHosts        bool
	AcceptNewHostKeys     bool
	RefuseNewHostKeys     bool

	Jump         *Destination // the hop next to the host
	ProxyCommand string
	Network      string // tcp, tcp4 or tcp6
	BindAddress  string

	Timeout       time.Duration // 0 if nobody set one
	AliveInterval time.Duration
	AliveCount    int

	// Algorithm lists are as ssh_config has them, perhaps after +, - or ^.
	KeyExchanges, Ciphers, MACs, HostKeyAlgorithms string

	// Ignored names what Args asks for and we do not do.
	Ignored []string
}

// Address is HostName and Port, for dialling.
func (s *Settings) Address() string { return net.JoinHostPort(s.HostName, strconv.Itoa(s.Port)) }

// options maps lower-case keywords to their values, of which ssh takes the first.
type options map[string][]string

func (o options) add(keyword string, values ...string) { o[keyword] = append(o[keyword], values...) }

func (o options) get(keyword string) string {
	if len(o[keyword]) == 0 {
		return ""
	}
	return o[keyword][0]
}

func (o options) is(keyword string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(o.get(keyword)))
}

func (o options) yes(keyword string) bool { return o.is(keyword, "yes", "true") }
func (o options) no(keyword string) bool  { return o.is(keyword, "no", "false", "off") }

// Resolve combines a destination with ssh_config. The inventory's own fields win over Args, and
// Args over the files.
func Resolve(ctx context.Context, d Destination) (*Settings, error) {
	if strings.HasPrefix(d.Host, "[") && strings.HasSuffix(d.Host, "]") {
		d.Host = d.Host[1 : len(d.Host)-1]
	}
	if d.Host == "" || !plainName(d.Host) {
		return nil, fmt.Errorf("%q is not a host name or address", d.Host)
	}
	line, err := parseArgs(d)
	if err != nil {
		return nil, err
	}
	found, err := configured(ctx, d.Host, line)
	if err != nil {
		return nil, err
	}
	s := &Settings{Timeout: d.Timeout, Ignored: line.ignored}
	if err := s.readNumbers(found); err != nil {
		return nil, err
	}
	s.HostName = strings.NewReplacer("%%", "%", "%h", d.Host).Replace(cmp.Or(found.get("hostname"), "%h"))
	s.User = cmp.Or(found.get("user"), localUser())
	alias := found.get("hostkeyalias")
	s.HostKeyName = strings.ToLower(s.Address())
	if alias != "" {
		s.HostKeyName = net.JoinHostPort(strings.ToLower(alias), "22")
	}
	expand := newExpander(s, d.Host, alias)
	s.readKeys(found, expand)
	if err := s.readHostKeys(found, expand); err != nil {
		return nil, err
	}
	s.KeyExchanges, s.Ciphers, s.MACs = found.get("kexalgorithms"), found.get("ciphers"), found.get("macs")
	s.HostKeyAlgorithms = found.get("hostkeyalgorithms")
	return s, s.readRoute(found, expand, line.file)
}

// plainName says whether a host or user name can stand in a ProxyCommand without becoming code.
func plainName(name string) bool {
	return !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune("'`\"$;&<>|(){}*?[]", r)
	})
}

func (s *Settings) readNumbers(found options) (err error) {
	if s.Port, err = parsePort(cmp.Or(found.get("port"), "22")); err != nil {
		return err
	}
	if s.AliveCount, err = strconv.Atoi(cmp.Or(found.get("serveralivecountmax"), "3")); err != nil {
		return fmt.Errorf("ServerAliveCountMax %q is not a number", found.get("serveralivecountmax"))
	}
	if s.AliveInterval, err = parseTime("ServerAliveInterval", found); err != nil {
		return err
	}
	s.AliveInterval, s.AliveCount = cmp.Or(s.AliveInterval, 15*time.Second), max(s.AliveCount, 1)
	configured, err := parseTime("ConnectTimeout", found)
	s.Timeout = cmp.Or(s.Timeout, configured)
	return err
}

func parsePort(text string) (int, error) {
	port, err := strconv.Atoi(text)
	if err != nil || port < 1 || port > 65535 {
		return 0, fmt.Errorf("%q is not a port", text)
	}
	return port, nil
}

func parseTime(keyword string, found options) (time.Duration, error) {
	text := strings.ToLower(found.get(strings.ToLower(keyword)))
	if text == "" || text == "none" {
		return 0, nil
	}
	if last := text[len(text)-1]; last >= '0' && last <= '9' {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%s %q is not a time", keyword, found.get(strings.ToLower(keyword)))
	}
	return duration, nil
}

func (s *Settings) readKeys(found options, expand expander) {
	files := found["identityfile"]
	if len(files) == 0 {
		files, s.DefaultKeyFiles = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}, true
	}
	s.KeyFiles, s.CertificateFiles = expand.paths(files), expand.paths(found["certificatefile"])
	s.IdentitiesOnly, s.BatchMode, s.ForwardAgent = found.yes("identitiesonly"), found.yes("batchmode"), found.yes("forwardagent")
	switch agent := unquote(found.get("identityagent")); {
	case agent == "" || agent == "SSH_AUTH_SOCK":
		s.Agent = os.Getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(agent, "$"):
		s.Agent = os.ExpandEnv(agent)
	case agent != "none":
		s.Agent = expand.path(agent)
	}
	if methods := found.get("preferredauthentications"); methods != "" {
		s.Methods = strings.Split(methods, ",")
	}
	for _, m := range [][2]string{{"pubkey", "publickey"}, {"password", "password"}, {"kbdinteractive", "keyboard-interactive"}} {
		if found.no(m[0] + "authentication") {
			s.NoMethods = append(s.NoMethods, m[1])
		}
	}
}

func (s *Settings) readHostKeys(found options, expand expander) error {
	const strict = "stricthostkeychecking"
	s.AcceptNewHostKeys, s.RefuseNewHostKeys = found.no(strict) || found.is(strict, "accept-new"), found.yes(strict)
	if !s.AcceptNewHostKeys && !s.RefuseNewHostKeys && !found.is(strict, "", "ask") {
		return fmt.Errorf("StrictHostKeyChecking %q is none of yes, ask, accept-new and no", found.get(strict))
	}
	s.HashKnownHosts = found.yes("hashknownhosts")
	own, err := splitWords(cmp.Or(found.get("userknownhostsfile"), "~/.ssh/known_hosts ~/.ssh/known_hosts2"))
	if err != nil {
		return fmt.Errorf("UserKnownHostsFile: %w", err)
	}
	global, err := splitWords(cmp.Or(found.get("globalknownhostsfile"), "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"))
	if err != nil {
		return fmt.Errorf("GlobalKnownHostsFile: %w", err)
	}
	s.UserKnownHostsFiles, s.GlobalKnownHostsFiles = expand.paths(own), expand.paths(global)
	return nil
}

func (s *Settings) readRoute(found options, expand expander, configFile string) (err error) {
	s.Network = cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[found.get("addressfamily")], "tcp")
	s.BindAddress = found.get("bindaddress")
	if !found.is("proxycommand", "", "none") {
		if !plainName(s.HostName) || !plainName(s.User) {
			return fmt.Errorf("%q cannot safely be put in a ProxyCommand", s.User+"@"+s.HostName)
		}
		s.ProxyCommand = expand.tokens.Replace(found.get("proxycommand"))
	} else if !found.is("proxyjump", "", "none") {
		if s.Jump, err = parseJump(expand.tokens.Replace(found.get("proxyjump")), configFile); err == nil {
			s.Jump.Timeout = s.Timeout
		}
	}
	return err
}

func localUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return os.Getenv("USER")
}
