package httpclient

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// scripted is a stand-in server on the test's clock. Each answer is a status, and perhaps a Retry-After.
type scripted struct {
	answers, bodies []string
}

func (s *scripted) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(cmp.Or[io.Reader](request.Body, http.NoBody))
	status, after, _ := strings.Cut(s.answers[len(s.bodies)], " ")
	s.bodies = append(s.bodies, string(body))
	code, _ := strconv.Atoi(status)
	return &http.Response{Request: request, StatusCode: code, Header: http.Header{"Retry-After": {after}}, Body: http.NoBody}, err
}

func TestRetryingWaitsOnlyWhenAskedTo(t *testing.T) {
	for _, c := range []struct {
		answers []string
		waited  time.Duration
	}{
		{[]string{"429 7", "503 2", "200"}, 9 * time.Second},
		{[]string{"503 3600", "429 99999999999999999999999", "429 1"}, 2 * time.Minute},
		{[]string{"503 Sat, 01 Jan 2000 00:00:20 GMT", "503 Fri, 31 Dec 1999 00:00:00 GMT", "201"}, 20 * time.Second},
		{[]string{"429"}, 0}, {[]string{"503 soon"}, 0}, {[]string{"503 -1"}, 0}, {[]string{"500 1"}, 0}, {[]string{"403 1"}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, start := &scripted{answers: c.answers}, time.Now()
			response, err := Retrying(&http.Client{Transport: server}).Post("http://127.0.0.1/", "text/plain", strings.NewReader("hello"))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if last := c.answers[len(c.answers)-1][:3]; strconv.Itoa(response.StatusCode) != last || time.Since(start) != c.waited ||
				!slices.Equal(server.bodies, slices.Repeat([]string{"hello"}, len(c.answers))) {
				t.Errorf("%q: status %d after %s, with the bodies %q", c.answers, response.StatusCode, time.Since(start), server.bodies)
			}
		})
	}
}

func TestRetryingReturnsAnExpectedStatusAtOnce(t *testing.T) {
	server := &scripted{answers: []string{"503 0", "200"}}
	response, err := Retrying(&http.Client{Transport: server}, 503).Post("http://127.0.0.1/", "", strings.NewReader("x"))
	if err != nil || response.Body.Close() != nil || response.StatusCode != 503 {
		t.Fatal(response, err)
	}
}

func TestADownloadEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		err := Download{Address: "http://127.0.0.1/", Retryable: func(error) bool { return true },
			Send: (&scripted{answers: []string{"503 60"}}).RoundTrip,
			Take: func(response *http.Response) error { return Refusal(response) }}.Run(ctx)
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Fatalf("%v after %s", err, time.Since(start))
		}
	})
}

func TestNoHeaderAsksForMoreThanTheLongestWait(t *testing.T) {
	r, given := rand.New(rand.NewPCG(1, 2)), 0
	pieces := []string{"0", "1", "59", "61", "65536", "9223372036854775807", "-", "+", ".", " ", "e", "Sun, 06 Nov 2994 08:49:37 GMT"}
	for range 5000 {
		header := ""
		for range r.IntN(4) {
			header += pieces[r.IntN(len(pieces))]
		}
		wait, ok := retryAfter(header)
		if wait < 0 || wait > LongestWait {
			t.Fatalf("%q gives %s", header, wait)
		} else if ok {
			given++
		}
	}
	if given < 500 {
		t.Errorf("only %d headers were read", given)
	}
}
