package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type uriArgs struct {
	Requesting
	Method string `yaml:"method" default:"GET" doc:"The HTTP method."`
	Sending
	StatusCode      []any         `yaml:"status_code" default:"200" doc:"The statuses that mean success; -1 is no answer."`
	ReturnContent   bool          `yaml:"return_content" doc:"Return the body as content. A JSON body is always returned as json."`
	FollowRedirects any           `yaml:"follow_redirects" default:"safe" doc:"all, none, or safe: only for GET and HEAD."`
	Timeout         time.Duration `yaml:"timeout" default:"30" doc:"How long the server may stay silent."`
	UnixSocket      string        `yaml:"unix_socket" doc:"A socket on the host to connect to, in place of the URL's host."`
	Creates         string        `yaml:"creates" doc:"If this path exists, nothing is requested."`
	Removes         string        `yaml:"removes" doc:"Unless this path exists, nothing is requested."`
	Dest            string        `yaml:"dest" doc:"A file or directory on the host to save the body in."`
	hostfs.Attrs
	Force bool `yaml:"force" doc:"Ask for a fresh answer, even if dest is newer."`
}

func (a uriArgs) Validate() error {
	_, statusErr := a.statuses()
	_, followErr := a.redirectPolicy()
	if a.Body != nil && a.Src != "" {
		return errors.New("give body or src, not both")
	}
	return cmp.Or(a.check(), statusErr, followErr)
}

func (a uriArgs) statuses() (codes []int, err error) {
	for _, item := range a.StatusCode {
		for text := range strings.SplitSeq(value.Text(item), ",") {
			code, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil {
				return nil, fmt.Errorf("status_code: %q is no number", text)
			}
			codes = append(codes, code)
		}
	}
	return codes, nil
}

func (a uriArgs) redirectPolicy() (func(method string) bool, error) {
	switch strings.ToLower(value.Text(a.FollowRedirects)) {
	case "all", "yes", "true", "urllib2":
		return func(string) bool { return true }, nil
	case "none", "no", "false":
		return func(string) bool { return false }, nil
	case "safe":
		return func(method string) bool { return method == http.MethodGet || method == http.MethodHead }, nil
	}
	return nil, fmt.Errorf("follow_redirects is %s, not all, none or safe", value.Repr(a.FollowRedirects))
}

func planURI(ctx context.Context, h runner.Reader, a uriArgs) (runner.Plan, error) {
	a.Method = strings.ToUpper(a.Method)
	values := value.NewDict("url", a.shownURL())
	plan := runner.Plan{Values: values}
	for _, guard := range []struct {
		path, state string
		exists      bool
	}{{a.Creates, "exists", true}, {a.Removes, "does not exist", false}} {
		if guard.path == "" {
			continue
		}
		info, err := hostfs.Query{Path: guard.path, Expand: true, Follow: true}.Ask(ctx, h)
		if err != nil || info.Exists() == guard.exists {
			values.Set("stdout", fmt.Sprintf("skipped, since '%s' %s", guard.path, guard.state))
			return plan, err
		}
	}
	// As in Ansible, a request is no change to the host, even if it fails; saving its answer is.
	var saving []runner.Change
	var verdict error
	summary := a.Method + " " + httpclient.Brief(a.URL)
	plan.Add(runner.Change{Summary: summary, Opaque: true, Parallel: true, Apply: func(ctx context.Context, h runner.Writer) error {
		start := time.Now()
		saving, verdict = a.request(ctx, h.Reader, values)
		values.Set("elapsed", secondsSince(start))
		return runner.ErrUnchanged
	}}, runner.Change{Summary: summary, Passive: true, Apply: func(context.Context, runner.Writer) error { return verdict }})
	if a.Dest != "" {
		plan.Add(runner.Change{Summary: "save the answer in " + a.Dest, Apply: func(ctx context.Context, h runner.Writer) error {
			if len(saving) == 0 {
				return runner.ErrUnchanged
			}
			return steps.Apply(ctx, h, saving...)
		}})
	}
	return plan, nil
}

// request fills in values, and returns the changes that save the answer.
func (a uriArgs) request(ctx context.Context, h runner.Reader, values *runner.Dict) ([]runner.Change, error) {
	expected, _ := a.statuses() // validated
	s, err := a.newSession(ctx, h, httpclient.HostOptions{Stall: a.Timeout, Socket: a.UnixSocket}, expected...)
	if err != nil {
		return nil, err
	}
	if s.follows, err = a.redirectPolicy(); err != nil {
		return nil, err
	}
	body, header, err := a.encode(ctx, h)
	if err != nil {
		return nil, err
	}
	var dest hostfs.Info
	if a.Dest != "" {
		query := destQuery(a.Dest, a.Attrs)
		query.Expand = true
		if dest, err = query.Ask(ctx, h); cmp.Or(err, noParent(dest)) != nil {
			return nil, cmp.Or(err, noParent(dest))
		}
	}
	conditional := dest.Kind == hostfs.Regular && !a.Force
	if conditional {
		maps.Copy(header, ifModifiedSince(dest))
	} else if a.Force {
		header.Set("Cache-Control", "no-cache")
	}
	response, err := s.send(ctx, a.Method, a.URL, body, header)
	if err != nil {
		return nil, a.judgeSilence(ctx, values, err)
	}
	defer response.Body.Close()
	values.Update(answerValues(response, s.client.Jar))
	if conditional && response.StatusCode == http.StatusNotModified {
		values.Set("path", dest.Path)
		changes, err := a.Changes(dest)
		return hostfs.Described(values, dest, changes).Changes, err
	}
	verdict := a.judge(values, response.StatusCode, nil)
	if a.Dest != "" && verdict == nil {
		return a.save(ctx, h, s, dest, response, values)
	}
	text, err := s.text(response)
	if err != nil {
		values.Delete("msg")
		return nil, fmt.Errorf("read the answer of %s: %w", a.shownURL(), err)
	}
	a.addContent(values, response, text)
	return nil, verdict
}

func (a uriArgs) save(ctx context.Context, h runner.Reader, s *session, dest hostfs.Info, response *http.Response, values *runner.Dict) ([]runner.Change, error) {
	body, err := s.body(response)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	also := io.Discard
	if a.ReturnContent || isJSON(response) {
		also = &text
	}
	content, err := spool(body, also)
	if err != nil {
		values.Delete("msg")
		return nil, fmt.Errorf("read the answer of %s: %w", a.shownURL(), err)
	}
	a.addContent(values, response, text.String())
	if dest, err = fileIn(ctx, h, dest, a.Attrs, response); err != nil {
		return nil, err
	}
	values.Set("path", dest.Path)
	changes, err := hostfs.File{Content: content, Attrs: a.Attrs}.Changes(dest)
	return hostfs.Described(values, dest, changes).Changes, err
}

func (a uriArgs) judgeSilence(ctx context.Context, values *runner.Dict, cause error) error {
	if ctx.Err() != nil || errors.Is(cause, runner.ErrUnreachable) {
		return cause
	}
	values.Update(value.NewDict("status", -1, "redirected", false, "msg", "Request failed: "+cause.Error()))
	if a.ReturnContent {
		values.Set("content", "")
	}
	return a.judge(values, -1, cause)
}

func (a uriArgs) judge(values *runner.Dict, status int, cause error) error {
	accepted, err := a.statuses()
	if err != nil || slices.Contains(accepted, status) {
		return err
	}
	message, _ := values.Get("msg")
	list := strings.ReplaceAll(fmt.Sprint(accepted), " ", ", ")
	values.Set("msg", fmt.Sprintf("Status code was %d and not %s: %s", status, list, message))
	if cause != nil {
		return fmt.Errorf("%s %s: %w", a.Method, a.shownURL(), cause)
	}
	return fmt.Errorf("%s %s: the status was %d and not %s", a.Method, a.shownURL(), status, list)
}

func (a uriArgs) addContent(values *runner.Dict, response *http.Response, text string) {
	if a.ReturnContent {
		values.Set("content", text)
	}
	if isJSON(response) {
		if parsed, err := value.ParseJSON([]byte(text)); err == nil {
			values.Set("json", parsed)
		}
	}
}
