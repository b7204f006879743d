package httpclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"example.com/runner/runner"
)

const (
	// Tries is how often a request is made in all.
	Tries = 3
	// LongestWait caps what a server may ask for between two tries.
	LongestWait = time.Minute
	// shortPause grows with each try after a fault that names no time.
	shortPause = 250 * time.Millisecond
)

// Refusal describes an answer that the caller does not want.
func Refusal(response *http.Response) StatusError {
	refusal := StatusError{Code: response.StatusCode, Status: response.Status}
	if refusal.Code == http.StatusTooManyRequests || refusal.Code == http.StatusServiceUnavailable {
		refusal.Wait, refusal.Busy = retryAfter(response.Header.Get("Retry-After"))
	}
	return refusal
}

// retryAfter reads seconds or a date.
func retryAfter(header string) (wait time.Duration, given bool) {
	if seconds, err := strconv.ParseUint(header, 10, 16); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, LongestWait), true
	}
	date, err := http.ParseTime(header)
	if err != nil {
		return 0, false
	}
	return min(max(time.Until(date), 0), LongestWait), true
}

// Retrying is a client that repeats a request when the server is Busy, after the time that it asks
// for. The last answer is returned as it came, and so is the first with an expected status.
func Retrying(client *http.Client, expected ...int) *http.Client {
	retrier := &retryablehttp.RoundTripper{Client: newRetrier(client.Transport.RoundTrip, func(response *http.Response, err error) bool {
		return err == nil && !slices.Contains(expected, response.StatusCode) && Refusal(response).Busy
	})}
	retrying := *client
	retrying.Transport = roundTrip(func(request *http.Request) (*http.Response, error) {
		if request.Body != nil && request.Body != http.NoBody && request.GetBody == nil {
			return client.Transport.RoundTrip(request) // a stream, which may not fit in memory
		}
		return retrier.RoundTrip(request.Clone(request.Context()))
	})
	return &retrying
}

// Download is a GET that is made again if it fails, also halfway through the body.
type Download struct {
	// Send is a client's Do.
	Send    func(*http.Request) (*http.Response, error)
	Address string
	// Prepare, if set, can change the request before each try. Its error ends the download.
	Prepare func(*http.Request) error
	// Take reads an answer, whatever its status.
	Take func(*http.Response) error
	// Retryable judges the errors of Send and Take.
	Retryable func(error) bool
}

// Run returns the last try's error.
func (d Download) Run(ctx context.Context) error {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, d.Address, nil)
	if err == nil && d.Prepare != nil {
		err = d.Prepare(request.Request)
	}
	if err != nil {
		return Cause(err)
	}
	request.SetResponseHandler(func(response *http.Response) error {
		defer response.Body.Close()
		return d.Take(response)
	})
	retrier := newRetrier(func(request *http.Request) (*http.Response, error) {
		response, err := d.Send(request)
		return response, Cause(err)
	}, func(_ *http.Response, err error) bool { return err != nil && d.Retryable(err) })
	retrier.PrepareRetry = d.Prepare
	if _, err = retrier.Do(request); err != nil && ctx.Err() != nil { //nolint:bodyclose // the handler closes it
		return context.Cause(ctx)
	}
	return Cause(err)
}

// newRetrier leaves redirects to the caller's own client.
func newRetrier(send roundTrip, again func(*http.Response, error) bool) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: send, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		RetryMax:   Tries - 1,
		CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
			return ctx.Err() == nil && again(response, err), nil
		},
		Backoff:      pause,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

func pause(_, _ time.Duration, earlierPauses int, response *http.Response) time.Duration {
	if response != nil {
		if refusal := Refusal(response); refusal.Busy {
			runner.Progress(response.Request.Context(), "the server answered %d; trying again in %s", refusal.Code, refusal.Wait.Round(time.Second))
			return refusal.Wait
		}
	}
	return time.Duration(earlierPauses+1) * shortPause
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
