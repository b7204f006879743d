package lookups

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

const largestResponse = 64 << 20

type urlOptions struct {
	SplitLines    bool              `yaml:"split_lines" default:"true"`
	ValidateCerts bool              `yaml:"validate_certs" default:"true"`
	UseProxy      bool              `yaml:"use_proxy" default:"true"`
	CAPath        string            `yaml:"ca_path"`
	Username      string            `yaml:"username"`
	Password      string            `yaml:"password" secret:"true"`
	BasicAtOnce   bool              `yaml:"force_basic_auth"`
	Headers       map[string]string `yaml:"headers"`
	Agent         string            `yaml:"http_agent" default:"ansible-httpget"`
	NoCache       bool              `yaml:"force"`
	Timeout       time.Duration     `yaml:"timeout" default:"10"`
	Redirects     string            `yaml:"follow_redirects" choices:"urllib2,all,safe,none,yes,no"`
}

// fetch reads a URL from the operator's machine. Its errors leave out the login and the query.
func fetch(task Task, address string, o urlOptions) ([]any, error) {
	task.Env().Vault.Conceal(o.Password)
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("expected an http or https URL")
	}
	body, err := o.get(task, parsed)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s://%s%s: %w", parsed.Scheme, parsed.Host, parsed.EscapedPath(), err)
	case o.SplitLines:
		return value.From(value.Lines(body)).([]any), nil
	}
	return []any{body}, nil
}

func (o urlOptions) get(task Task, address *url.URL) (string, error) {
	client, err := o.client(task)
	if err != nil {
		return "", err
	}
	defer client.CloseIdleConnections()
	request := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{"User-Agent": {o.Agent}}}
	if o.NoCache {
		request.Header.Set("Cache-Control", "no-cache")
	}
	for name, text := range o.Headers {
		request.Header.Set(name, text)
	}
	if o.Username != "" && o.BasicAtOnce {
		request.SetBasicAuth(o.Username, o.Password)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized && o.Username != "" && !o.BasicAtOnce {
		o.BasicAtOnce = true
		return o.get(task, address)
	}
	if response.StatusCode/100 != 2 {
		return "", errors.New(response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, largestResponse+1))
	if len(body) > largestResponse {
		err = fmt.Errorf("the answer is larger than %d MiB", largestResponse>>20)
	}
	return string(body), err
}

func (o urlOptions) client(task Task) (*http.Client, error) {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: !o.ValidateCerts}}
	if o.UseProxy {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if o.CAPath != "" {
		certificates, err := task.ReadFile(playbook.ExpandHome(o.CAPath))
		if err != nil {
			return nil, err
		}
		if transport.TLSClientConfig.RootCAs = x509.NewCertPool(); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no certificate", o.CAPath)
		}
	}
	client := &http.Client{Transport: transport, Timeout: o.Timeout}
	if o.Redirects == "none" || o.Redirects == "no" {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client, nil
}
