package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// object is JSON on its way out.
type object = map[string]any

// client speaks JSON to the API server, to etcd's gateway and to a supervisor.
type client struct {
	base           string
	transport      *http.Transport
	user, password string
}

// newClient trusts authority, and presents identity unless that is empty.
func newClient(base, authority string, identity keyPair) *client {
	settings := &tls.Config{RootCAs: pool(authority)}
	if identity.Cert != "" {
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := identity.certificate()
			return &certificate, err
		}
	}
	return &client{base: base, transport: &http.Transport{TLSClientConfig: settings, MaxIdleConnsPerHost: 32,
		DisableCompression: true, DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext}}
}

type statusError struct {
	code int
	body string
}

func (e statusError) Error() string {
	line, _, _ := strings.Cut(e.body, "\n")
	return fmt.Sprintf("%d %s: %.300s", e.code, http.StatusText(e.code), line)
}

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[statusError](err)
	return ok && status.code == code
}

func (c *client) open(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", c.base, path, err)
	}
	if response.StatusCode >= 300 {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // the status is the error
		return nil, fmt.Errorf("%s%s: %w", c.base, path, statusError{response.StatusCode, strings.TrimSpace(string(text))})
	}
	return response.Body, nil
}

// call sends in, and reads the answer into out, which may be nil or a *string for plain text.
func (c *client) call(ctx context.Context, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	body, err := c.open(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if text, plain := out.(*string); plain {
		*text = string(data)
		return err
	}
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(data, out)
}

// watch calls handle for each object and each change until ctx ends. After any failure it
// starts again from the current objects.
func watch[T any](ctx context.Context, c *client, path string, handle func(event string, item T) error) {
	_ = retry(ctx, "to watch "+path, func() error { // ends only with ctx
		body, err := c.open(ctx, http.MethodGet, path, nil)
		if err != nil {
			return err
		}
		defer body.Close()
		for decoder := json.NewDecoder(body); ; {
			var event struct {
				Type   string
				Object json.RawMessage
			}
			if err := decoder.Decode(&event); err != nil {
				return err
			}
			if event.Type == "ERROR" {
				return errors.New(string(event.Object))
			}
			var item T
			if err := json.Unmarshal(event.Object, &item); err != nil {
				return err
			}
			if err := handle(event.Type, item); err != nil {
				return err
			}
		}
	})
}
