// Package download reads a small file, such as a key, as the host would.
package download

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"strings"
	"time"

	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

const limit = 4 << 20

// IsURL reports whether Small can read the text's address.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// Small returns what is at the address. The host makes the connection.
func Small(ctx context.Context, h runner.Reader, address string, validateCerts bool) (string, error) {
	client := httpclient.OnHost(h, httpclient.HostOptions{Stall: 30 * time.Second, TLS: &tls.Config{InsecureSkipVerify: !validateCerts}})
	body, err := httpclient.Get(ctx, client, address)
	if err != nil {
		return "", fmt.Errorf("download %s: %w", httpclient.Redact(address), err)
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err == nil && len(content) > limit {
		err = fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	if err != nil {
		return "", fmt.Errorf("download %s: %w", httpclient.Redact(address), err)
	}
	return string(content), nil
}
