package kubeapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// scripted stands in for an API server. It answers with these statuses in turn, and echoes the body.
type scripted []int

func (s *scripted) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	answer.WriteHeader((*s)[0])
	if *s = (*s)[1:]; request.Body != nil {
		_, _ = io.Copy(answer, request.Body) // both are in memory
	}
	return answer.Result(), nil
}

func TestADenialCountsOnlyFromAServerThatIsReady(t *testing.T) {
	for _, c := range []struct {
		servers []scripted
		want    string
	}{
		{[]scripted{{403, 200, 403}, {}}, "403 body"},
		{[]scripted{{403, 200, 201}}, "201 body"},
		{[]scripted{{403, 403}, {201}}, "201 body"},
		{[]scripted{{403, 500}, {201}}, "201 body"},
		{[]scripted{{403, 403}}, "lost the connection to the Kubernetes API: local: it denied the request and is not ready"},
		{[]scripted{{401}, {}}, "401 body"},
	} {
		write := runner.NewModule("write", "", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
			route := newFailover(nil)
			for i := range c.servers {
				route.servers, route.tunnels[i] = append(route.servers, h), &tunnel{transport: &c.servers[i]}
			}
			response, err := route.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, tunnelHost, strings.NewReader("body")))
			if err != nil {
				return runner.Plan{}, err
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return runner.Plan{}, fmt.Errorf("%d %s", response.StatusCode, body)
		})
		playtest.Local(t, write).Run(playtest.Tasks("- write:")).WantFailed(c.want)
	}
}
