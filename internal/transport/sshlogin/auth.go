package sshlogin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/diag"
)

const passwordPrompts = 3

// offer records what a login tried, to explain a refusal.
type offer struct {
	keys     int
	problems []string // with keys and answers that could not be given
	password string
	typed    bool
}

func (l *login) account() string { return l.settings.User + "@" + l.settings.Address() }

func (l *login) methods(ctx context.Context) []ssh.AuthMethod {
	if l.password == "" {
		l.password, _ = l.dialer.passwords.get(l.account())
	}
	order := l.settings.Methods
	if order == nil {
		order = []string{"publickey", "keyboard-interactive", "password"}
		if l.password != "" && l.settings.DefaultKeyFiles {
			// An agent full of keys would use up the server's patience before the password's turn.
			order = []string{"password", "keyboard-interactive", "publickey"}
		}
	}
	tries := 1
	if l.password == "" {
		tries = passwordPrompts
	}
	var methods []ssh.AuthMethod
	for _, name := range order {
		switch {
		case slices.Contains(l.settings.NoMethods, name):
		case name == "publickey":
			// One method for all keys, because the library tries only the first of a kind.
			methods = append(methods, ssh.PublicKeysCallback(func() ([]ssh.Signer, error) { return l.signers(ctx), nil }))
		case l.password == "" && !l.canAsk():
		case name == "password":
			methods = append(methods, ssh.RetryableAuthMethod(ssh.PasswordCallback(func() (string, error) { return l.getPassword(ctx) }), tries))
		case name == "keyboard-interactive":
			methods = append(methods, ssh.RetryableAuthMethod(l.challenge(ctx), tries))
		}
	}
	return methods
}

func (l *login) getPassword(ctx context.Context) (_ string, err error) {
	if l.offer.password = l.password; l.password == "" {
		l.offer.password, err = l.ask(ctx, fmt.Sprintf("Password for %s: ", l.account()), true)
		l.offer.typed = true
	}
	return l.offer.password, err
}

// challenge answers a request for the password itself, and puts others, such as for a code, to the operator.
func (l *login) challenge(ctx context.Context) ssh.KeyboardInteractiveChallenge {
	answered := false
	return func(_, instruction string, questions []string, echoes []bool) ([]string, error) {
		answers := make([]string, len(questions))
		for i, question := range questions {
			var err error
			forPassword := strings.Contains(strings.ToLower(question), "password") || !l.canAsk() && !answered
			switch {
			case forPassword && !echoes[i] && (!answered || l.password == ""):
				answers[i], err = l.getPassword(ctx)
				answered = true
			case l.canAsk():
				text := strings.TrimSpace(printable(instruction) + " " + printable(question))
				answers[i], err = l.ask(ctx, fmt.Sprintf("(%s) %s ", l.account(), text), !echoes[i])
			default:
				err = fmt.Errorf("the server asks %q, and there is no terminal to answer on", question)
			}
			if err != nil {
				l.offer.problems = append(l.offer.problems, err.Error())
				return nil, err
			}
		}
		return answers, nil
	}
}

// printable keeps a server's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, text)
}

func (o *offer) succeeded(l *login) {
	if o.typed {
		l.dialer.passwords.Store(l.account(), o.password)
	}
}

// refusal explains a failure after the host was identified.
func (o *offer) refusal(err error) error {
	var tried []string
	if o.keys == 1 {
		tried = append(tried, "1 key")
	} else if o.keys > 1 {
		tried = append(tried, fmt.Sprintf("%d keys", o.keys))
	}
	if o.password != "" {
		tried = append(tried, "the password")
	}
	text := "permission denied: there is no key or password that the server would consider"
	if len(tried) > 0 {
		text = "permission denied: tried " + strings.Join(tried, " and ")
	}
	notes := o.problems
	if last := strings.TrimPrefix(err.Error(), "ssh: handshake failed: "); !strings.Contains(last, "unable to authenticate") && !slices.Contains(notes, last) {
		notes = append(notes, last)
	}
	return diag.Hint(errors.New(strings.Join(append([]string{text}, notes...), "; ")),
		"check the user (-u), and give a key with --private-key or ssh-add, or a password with -k")
}
