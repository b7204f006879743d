package versions

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

const channelTimeout = 15 * time.Second

// Latest makes Situation.Latest. A channel is asked once a run, even if that fails, so that all
// nodes get one answer and an offline run waits once.
func (t Table) Latest(ctx context.Context, h runner.Reader, d cluster.DistributionName) func(channel string) (Version, error) {
	type answer struct {
		version Version
		err     error
	}
	return func(channel string) (Version, error) {
		if channel == "" {
			return t.Kubernetes[d], nil
		}
		if t.bundle != nil {
			if text, recorded := t.bundle.Channels[ChannelKey(d, channel)]; recorded {
				return Parse(text)
			}
			return Version{}, artifact.NotInBundle(fmt.Sprintf("channel %s of %s", channel, d))
		}
		a, err := runner.Shared(ctx, h, "channel "+t.Channels[d]+" "+channel, func() (answer, error) {
			version, err := askChannel(ctx, d, t.Channels[d], channel)
			return answer{version, err}, ctx.Err()
		})
		if err != nil {
			return Version{}, err
		}
		if a.err != nil {
			return Version{}, runner.Hint(fmt.Errorf("look up channel %s of %s: %w", channel, d, a.err), "set version to an exact release")
		}
		return a.version, nil
	}
}

// ChannelKey is a channel's name in a bundle.
func ChannelKey(d cluster.DistributionName, channel string) string { return string(d) + " " + channel }

// askChannel follows no redirect, whose target is the answer.
// Kubernetes itself publishes text files, in which "latest" includes pre-releases.
func askChannel(ctx context.Context, d cluster.DistributionName, base, channel string) (Version, error) {
	client := httpclient.Local(channelTimeout)
	client.Timeout = channelTimeout
	if !d.Traits().ChannelFiles {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	} else if line, ok := strings.CutPrefix(channel, "v"); ok {
		channel = "stable-" + line + ".txt"
	} else if channel == "testing" {
		channel = "latest.txt"
	} else {
		channel = "stable.txt"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(base, "/")+"/"+channel, nil)
	if err != nil {
		return Version{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return Version{}, err
	}
	defer response.Body.Close()
	if target, err := response.Location(); err == nil {
		return Parse(path.Base(target.Path))
	}
	if !d.Traits().ChannelFiles || response.StatusCode != http.StatusOK {
		return Version{}, fmt.Errorf("%s answered %s, naming no release", request.URL.Redacted(), response.Status)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, 100))
	if err != nil {
		return Version{}, err
	}
	return Parse(strings.TrimSpace(string(text)))
}
