package httpclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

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

// Retry calls try again after a Busy StatusError, when the server said, and soon after any other
// error that mayPass, which may be nil, accepts. It returns the last error.
func Retry(ctx context.Context, mayPass func(error) bool, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		refusal, _ := errors.AsType[StatusError](err)
		if err == nil || attempt == Tries || ctx.Err() != nil || !refusal.Busy && (mayPass == nil || !mayPass(err)) {
			return err
		}
		pause := time.Duration(attempt) * shortPause
		if refusal.Busy {
			pause = refusal.Wait
			runner.Progress(ctx, "the server answered %d; trying again in %s", refusal.Code, pause.Round(time.Second))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Patient is a client that puts Retry around each request. The last answer is returned as it
// came, and so is the first with an expected status.
func Patient(client *http.Client, expected ...int) *http.Client {
	patient := *client
	patient.Transport = retrying{client.Transport, expected}
	return &patient
}

type retrying struct {
	next     http.RoundTripper
	expected []int
}

func (r retrying) RoundTrip(request *http.Request) (response *http.Response, err error) {
	hasBody := request.Body != nil && request.Body != http.NoBody
	if hasBody && request.GetBody == nil {
		return r.next.RoundTrip(request)
	}
	discard := func() {
		if response != nil {
			response.Body.Close()
		}
	}
	err = Retry(request.Context(), nil, func() (err error) {
		sent := request
		if discard(); response != nil && hasBody {
			var body io.ReadCloser
			if body, err = request.GetBody(); err != nil {
				return err
			}
			sent = request.Clone(request.Context())
			sent.Body = body
		}
		if response, err = r.next.RoundTrip(sent); err != nil || slices.Contains(r.expected, response.StatusCode) { //nolint:bodyclose // returned, or discarded
			return err
		}
		return Refusal(response)
	})
	if _, answered := errors.AsType[StatusError](err); err == nil || answered {
		return response, nil
	}
	discard()
	return nil, err
}
