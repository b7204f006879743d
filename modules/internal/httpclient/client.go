// Package httpclient makes HTTP clients that honour proxies and give up on a silent server,
// for the operator's machine and for requests that start at a host.
package httpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Local makes requests from the operator's machine. It fails after stall without a byte.
func Local(stall time.Duration) *http.Client {
	transport := newTransport(httpproxy.FromEnvironment())
	transport.TLSClientConfig = localTLS()
	return &http.Client{Transport: stallGuard{transport, stall}}
}

// Compression is off, so that an archive arrives as published. Nothing is kept open afterwards.
func newTransport(proxies *httpproxy.Config) *http.Transport {
	proxyFor := proxies.ProxyFunc()
	return &http.Transport{DisableCompression: true, DisableKeepAlives: true,
		Proxy: func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }}
}

// StatusError is an answer other than 200.
type StatusError struct {
	Code   int
	Status string
	// Busy marks a 429 or a 503 with Retry-After, and Wait is how long that asks for, up to LongestWait.
	Busy bool
	Wait time.Duration
}

func (e StatusError) Error() string { return "the server answered " + e.Status }

// Get opens the body at address. Any answer but 200 is a StatusError.
func Get(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, Cause(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, Cause(err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, Refusal(response)
	}
	return response.Body, nil
}

// Cause drops the address that net/http puts in its errors, which after a redirect may hold a signature.
func Cause(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// Redact is an address without its credentials, fit to show.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a malformed address"
	}
	if parsed.User == nil {
		return address
	}
	parsed.User = nil
	return parsed.String()
}

// Brief is Redact without the query, which may hold a token. It is for progress and summaries.
func Brief(address string) string {
	brief, _, _ := strings.Cut(Redact(address), "?")
	return brief
}

// stallGuard uses a timer, since a connection through SSH takes no deadlines.
type stallGuard struct {
	next  http.RoundTripper
	stall time.Duration
}

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(g.stall, func() { cancel(fmt.Errorf("timed out: nothing arrived for %s", g.stall)) })
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, func() { timer.Reset(g.stall) }}
	}
	response, err := g.next.RoundTrip(request)
	timer.Stop()
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		cancel(nil)
		return nil, err
	}
	response.Body = &guardedBody{response.Body, ctx, cancel, timer, g.stall}
	return response, nil
}

type sentBody struct {
	io.ReadCloser
	moved func()
}

func (b sentBody) Read(p []byte) (int, error) {
	b.moved()
	return b.ReadCloser.Read(p)
}

type guardedBody struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func (b *guardedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.body.Read(p)
	b.timer.Stop()
	switch {
	case err == nil || errors.Is(err, io.EOF):
	case b.ctx.Err() != nil:
		err = context.Cause(b.ctx)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the download was cut short: %w", err)
	}
	return n, err
}

func (b *guardedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

// Password is the one in an address, or "".
func Password(address string) (password string) {
	if parsed, err := url.Parse(address); err == nil {
		password, _ = parsed.User.Password()
	}
	return password
}
