package sshconfig

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// understood are the keywords that change what we do.
var understood = strings.Fields(`hostname port user identityfile certificatefile identitiesonly identityagent
	forwardagent preferredauthentications pubkeyauthentication passwordauthentication kbdinteractiveauthentication
	batchmode hostkeyalias userknownhostsfile globalknownhostsfile stricthostkeychecking hashknownhosts
	proxyjump proxycommand addressfamily bindaddress connecttimeout serveraliveinterval serveralivecountmax
	kexalgorithms ciphers macs hostkeyalgorithms canonicalizehostname`)

// harmless are keywords that only tune ssh itself, or ask for what we do anyway.
var harmless = strings.Fields(`controlmaster controlpath controlpersist compression loglevel tcpkeepalive
	requesttty checkhostip updatehostkeys visualhostkey addkeystoagent usekeychain connectionattempts ipqos
	numberofpasswordprompts pubkeyacceptedalgorithms pubkeyacceptedkeytypes gssapiauthentication
	challengeresponseauthentication forwardx11`)

var (
	valueFlags = map[byte]string{'i': "identityfile", 'p': "port", 'l': "user", 'J': "proxyjump", 'b': "bindaddress", 'c': "ciphers", 'm': "macs"}
	plainFlags = map[byte][2]string{'4': {"addressfamily", "inet"}, '6': {"addressfamily", "inet6"}, 'A': {"forwardagent", "yes"}, 'a': {"forwardagent", "no"}}
)

// commandLine is the options that come before any file's.
type commandLine struct {
	options options
	file    string
	ignored []string
	// unknown holds -o values that only ssh can tell from a typing error.
	unknown []string
}

func parseArgs(d Destination) (*commandLine, error) {
	line := &commandLine{options: options{}}
	if d.Port != 0 {
		line.set("port", strconv.Itoa(d.Port))
	}
	if d.User != "" {
		line.set("user", d.User)
	}
	if d.KeyFile != "" {
		line.set("identityfile", strings.ReplaceAll(d.KeyFile, "%", "%%"))
	}
	words, err := splitWords(d.Args)
	for err == nil && len(words) > 0 {
		words, err = line.take(words[0], words[1:])
	}
	if err != nil {
		return nil, fmt.Errorf("SSH arguments: %w", err)
	}
	return line, nil
}

// take reads one word of flags, and returns the words that it did not need.
func (c *commandLine) take(word string, rest []string) ([]string, error) {
	if len(word) < 2 || word[0] != '-' {
		return nil, fmt.Errorf("%q is not an option", word)
	}
	for i := 1; i < len(word); i++ {
		flag := word[i]
		switch {
		case plainFlags[flag][0] != "":
			c.set(plainFlags[flag][0], plainFlags[flag][1])
		case strings.IndexByte("CqvtTxkn", flag) >= 0:
		case strings.IndexByte("XYKgy", flag) >= 0:
			c.ignored = append(c.ignored, "-"+string(flag))
		case valueFlags[flag] != "" || strings.IndexByte("oFSLRDEeIBw", flag) >= 0:
			if value := word[i+1:]; value != "" {
				return rest, c.takeValue(flag, value)
			}
			if len(rest) == 0 {
				return nil, fmt.Errorf("-%c needs a value", flag)
			}
			return rest[1:], c.takeValue(flag, rest[0])
		default:
			return nil, fmt.Errorf("the option -%c is not supported", flag)
		}
	}
	return rest, nil
}

func (c *commandLine) takeValue(flag byte, value string) error {
	switch {
	case flag == 'F':
		c.file = value
	case flag == 'o':
		keyword, setting := splitOption(value)
		switch lower := strings.ToLower(keyword); {
		case setting == "":
			return fmt.Errorf("-o %s needs a value", keyword)
		case lower == "proxycommand" || strings.HasSuffix(lower, "knownhostsfile"):
			c.set(lower, setting) // these keep their quotes
		case slices.Contains(understood, lower):
			c.set(lower, unquote(setting))
		case !slices.Contains(harmless, lower):
			c.unknown, c.ignored = append(c.unknown, value), append(c.ignored, "-o "+keyword)
		}
	case valueFlags[flag] != "":
		c.set(valueFlags[flag], value)
	case flag != 'S' && flag != 'e':
		c.ignored = append(c.ignored, "-"+string(flag))
	}
	return nil
}

func (c *commandLine) set(keyword, value string) { c.options.merge(keyword, value) }

// merge adds values of lower rank. ProxyJump and ProxyCommand compete, and the first wins.
func (o options) merge(keyword string, values ...string) {
	rival := map[string]string{"proxyjump": "proxycommand", "proxycommand": "proxyjump"}[keyword]
	if len(o[rival]) == 0 {
		o.add(keyword, values...)
	}
}

// splitOption reads "Keyword value" and "Keyword=value".
func splitOption(text string) (keyword, value string) {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text, " \t=")
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text[end:]), "="))
}

// splitWords splits text at blanks, minding quotes and backslashes as a shell does, and expands nothing.
func splitWords(text string) (words []string, err error) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && (text[i+1] == '"' || text[i+1] == '\\')):
			i++
			word, inWord = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = nil, false
		default:
			word, inWord = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}

// parseJump returns the last hop of a ProxyJump, which is reached through those before it.
// As with ssh, a hop inherits the configuration file and no other argument.
func parseJump(hops, configFile string) (*Destination, error) {
	quoted := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	var args []string
	if configFile != "" {
		args = append(args, "-F", quoted(configFile))
	}
	last := hops
	if i := strings.LastIndexByte(hops, ','); i >= 0 {
		args, last = append(args, "-J", quoted(hops[:i])), hops[i+1:]
	}
	hop, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(last), "ssh://"))
	if err != nil || hop.Hostname() == "" {
		return nil, fmt.Errorf("ProxyJump %q is not [USER@]HOST[:PORT]", last)
	}
	jump := &Destination{Host: hop.Hostname(), User: hop.User.Username(), Args: strings.Join(args, " ")}
	if hop.Port() != "" {
		if jump.Port, err = parsePort(hop.Port()); err != nil {
			return nil, fmt.Errorf("ProxyJump: %w", err)
		}
	}
	return jump, nil
}
