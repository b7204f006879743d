package transport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"example.com/runner/internal/diag"
)

const passwordHint = "give the password with -K or ansible_become_password"

var (
	errNeedsTerminal = errors.New("sudo demands a terminal")

	wantsTerminal = regexp.MustCompile(`(?i)\btty\b`)
	wantsPassword = regexp.MustCompile(`(?i)(password|authentication) is required`)
	processID     = regexp.MustCompile(`^([2-9]|[1-9][0-9]+)$`) // to kill, 0 and -1 mean everybody
)

// startShell starts sh as the become user, on a terminal only once sudo has insisted on one.
func (p *pool) startShell(ctx context.Context, m machine, become Become) (*shell, error) {
	terminal := become.User != "" && p.sudoNeedsTerminal.Load()
	s, err := p.launch(ctx, m, become, terminal)
	if errors.Is(err, errNeedsTerminal) {
		p.sudoNeedsTerminal.Store(true)
		return p.launch(ctx, m, become, true)
	}
	return s, err
}

func (p *pool) launch(ctx context.Context, m machine, become Become, terminal bool) (*shell, error) {
	if strings.ContainsAny(become.Password, "\r\n\x00") {
		return nil, errors.New("sudo cannot take a password that holds a line break or a NUL byte")
	}
	if strings.ContainsAny(become.User, "\r\n\x00") {
		return nil, fmt.Errorf("%q is not a user name", become.User)
	}
	// The login shell may be anything, so it sees only constant text that all shells read alike.
	command := "exec " + p.shellPath
	if become.User != "" {
		command += ` -c 'read -r line && eval "$line"'`
	}
	started, err := m.start(ctx, command, terminal)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, p.startTimeout)
	defer cancel()
	start := startup{shell: newShell(started, p.shellPath, become, terminal), prompt: "password-" + rand.Text() + ":"}
	if err = start.await(limited); err == nil {
		return start.shell, nil
	}
	start.close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, start.explain(err, p.startTimeout)
}

// startup follows a shell from the login shell, through sudo, until it is ready.
type startup struct {
	*shell
	prompt   string
	loggedIn bool // sudo has been reached
	answered bool
	// said is the end of what came outside frames, on the stream where errors come.
	said string
}

// waitsForSudo says whether sudo may read or flush our input, so that nothing can be sent ahead.
func (s *startup) waitsForSudo() bool { return s.terminal || s.become.Password != "" }

func (s *startup) sudoLine() string {
	frame := func(word string) string { return fmt.Sprintf(`printf '\036%s %s %%s\n' $$; `, s.nonce, word) }
	const raw = "stty raw -echo -iexten; "
	sh := Quote(s.path)
	line, program := frame("login"), sh
	switch {
	case s.terminal:
		// sudo may put a second terminal inside ours. The cats keep both from sh and its commands.
		line = raw + line
		program += " -c " + Quote(raw+frame("started")+"cat | { "+sh+" 2>/dev/null; kill -s HUP $$; } | cat")
	case s.waitsForSudo():
		program += " -c " + Quote(frame("started")+"exec "+sh)
	}
	password := "-n"
	if s.become.Password != "" {
		password = "-S -p " + s.prompt
	}
	return fmt.Sprintf("%sPATH=$PATH:/usr/bin:/usr/local/bin; exec sudo %s -H -u %s -- %s\n", line, password, Quote(s.become.User), program)
}

func (s *startup) await(ctx context.Context) error {
	switch {
	case s.become.User == "":
		s.send(s.bootstrap())
	case s.waitsForSudo():
		s.send([]byte(s.sudoLine()))
	default:
		s.send(append([]byte(s.sudoLine()), s.bootstrap()...))
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case p, open := <-s.pieces:
			if !open {
				return errShellEnded
			}
			if ready, err := s.take(p); ready || err != nil {
				return err
			}
		}
	}
}

func (s *startup) take(p piece) (ready bool, err error) {
	pid, abilities, _ := strings.Cut(p.value, " ")
	if processID.MatchString(pid) {
		// Only a group that one of our own processes leads is ours to kill.
		s.family = append(s.family, pid, "-"+pid)
	}
	switch p.word {
	case "":
		if p.stream == stderr || s.terminal || !s.loggedIn {
			return false, s.hear(string(p.data))
		}
	case "begin":
		s.between[p.stream] = false
	case "login":
		s.loggedIn = true
		if s.terminal {
			s.said = "" // the echo of our own line, prompt and all
		}
	case "started":
		s.send(s.bootstrap())
	case "ready":
		s.detaches, s.hasLocals = strings.Contains(abilities, "setsid"), strings.Contains(abilities, "local")
		return true, nil
	}
	return false, nil
}

func (s *startup) hear(text string) error {
	s.said += text
	for s.loggedIn || !s.terminal {
		_, after, asked := strings.Cut(s.said, s.prompt)
		if !asked {
			break
		}
		if s.answered {
			return s.wrongPassword()
		}
		s.said, s.answered = after, true
		s.send([]byte(s.become.Password + "\n"))
	}
	s.said = s.said[max(0, len(s.said)-1024):]
	return nil
}

func (s *startup) wrongPassword() error {
	return diag.Hint(fmt.Errorf("sudo to %s: incorrect password", s.become.User), passwordHint)
}

// explain turns the way a start failed into its cause.
func (s *startup) explain(err error, timeout time.Duration) error {
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if !timedOut && !errors.Is(err, errShellEnded) {
		return err
	}
	lines := strings.FieldsFunc(strings.TrimSpace(s.said), func(r rune) bool { return r == '\r' || r == '\n' })
	said := strings.Join(lines[max(0, len(lines)-3):], "; ")
	if said != "" {
		said = ": " + said
	}
	switch user := s.become.User; {
	case timedOut && !s.loggedIn:
		return unreachable(fmt.Errorf("the login gave no shell within %s%s", timeout, said))
	case timedOut:
		return fmt.Errorf("sudo to %s gave no shell within %s%s", user, timeout, said)
	case said == "":
		return fmt.Errorf("start %s: %w", s.path, errShellEnded)
	case !s.loggedIn:
		return unreachable(fmt.Errorf("the login ended before %s started%s", s.path, said))
	case wantsPassword.MatchString(said):
		return diag.Hint(fmt.Errorf("sudo to %s: missing password", user), passwordHint)
	case strings.Contains(said, "incorrect password"):
		return s.wrongPassword()
	case !s.terminal && wantsTerminal.MatchString(said):
		return errNeedsTerminal
	default:
		return diag.Hint(fmt.Errorf("sudo to %s failed%s", user, said),
			"become needs sudo on the host, and the login user's right to run %s with it", s.path)
	}
}
