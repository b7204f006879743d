package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

func (w waiter) inspect(ctx context.Context) (hostfs.Info, error) {
	query := hostfs.Stat(w.Path)
	if w.SearchRegex != "" {
		query = hostfs.Read(w.Path)
	}
	query.Expand = true
	info, err := query.Ask(ctx, w.h)
	return info, runner.Permanent(err)
}

func (w waiter) pathThere(ctx context.Context) error {
	info, err := w.inspect(ctx)
	switch {
	case err != nil:
		return err
	case !info.Exists():
		return errors.New("it does not exist")
	}
	hostfs.Describe(w.values, info)
	return w.search(info.Content)
}

// pathGone is also satisfied, given a search_regex, by a file that no longer matches.
func (w waiter) pathGone(ctx context.Context) error {
	info, err := w.inspect(ctx)
	if err != nil || !info.Exists() {
		return err
	}
	if err = w.search(info.Content); errors.Is(err, errNoMatch) {
		return nil
	}
	return cmp.Or(err, errors.New("it is still there"))
}

var errNoMatch = errors.New("nothing matches search_regex")

func (w waiter) search(text string) error {
	if w.SearchRegex == "" {
		return nil
	}
	expression, err := pyregex.Compile(w.SearchRegex, pyregex.Multiline)
	if err != nil {
		return runner.Permanent(err)
	}
	match, err := expression.Search(text)
	if match == nil {
		return cmp.Or(runner.Permanent(err), errNoMatch)
	}
	group := func(number int) any {
		if text, tookPart := match.Group(number); tookPart {
			return text
		}
		return nil
	}
	groups, named := []any{}, &runner.Dict{}
	for number := 1; number <= expression.Groups(); number++ {
		groups = append(groups, group(number))
	}
	for _, name := range groupName.FindAllStringSubmatch(w.SearchRegex, -1) {
		if number, err := expression.GroupNumber(name[1]); err == nil {
			named.Set(name[1], group(number))
		}
	}
	w.values.Update(value.NewDict("match_groups", groups, "match_groupdict", named))
	return nil
}

var groupName = regexp.MustCompile(`\(\?P<(\w+)>`)

func (w waiter) dial(ctx context.Context) (net.Conn, error) {
	// Logging in must not count against connect_timeout, or a slow login would look like a closed port.
	if _, err := w.h.Read(ctx, runner.Command{Script: ":"}); err != nil {
		return nil, runner.Permanent(fmt.Errorf("%w: %w", errCannotTry, err))
	}
	dialing, cancel := context.WithTimeout(ctx, w.ConnectTimeout)
	defer cancel()
	conn, err := w.h.Dial(dialing, "tcp", w.address())
	if diag.HintOf(err) != "" {
		err = runner.Permanent(fmt.Errorf("%w: %w", errCannotTry, err)) // sshd forbids forwarding
	}
	return conn, err
}

var errCannotTry = errors.New("the port cannot be tried")

func (w waiter) portOpen(ctx context.Context) error {
	conn, err := w.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var sent strings.Builder
	for piece := make([]byte, 4096); ; {
		if err := w.search(sent.String()); !errors.Is(err, errNoMatch) {
			return err
		}
		n, err := conn.Read(piece)
		if sent.Write(piece[:n]); err != nil && n == 0 || sent.Len() > 1<<20 {
			return errNoMatch
		}
	}
}

// portClosed takes any failure to connect for closed, as when a machine goes down, unless the try itself failed.
func (w waiter) portClosed(ctx context.Context) error {
	conn, err := w.dial(ctx)
	switch {
	case err == nil:
		conn.Close()
		return errors.New("it is still open")
	case ctx.Err() != nil || errors.Is(err, errCannotTry) || errors.Is(err, runner.ErrUnreachable):
		return err
	}
	return nil
}
