package web

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Requesting is the arguments that get_url and uri share.
type Requesting struct {
	URL                 string            `yaml:"url" required:"true" doc:"An http or https address."`
	Headers             map[string]string `yaml:"headers" doc:"Headers to send. The value of Authorization is masked in output."`
	UnredirectedHeaders []string          `yaml:"unredirected_headers" doc:"Headers not to send on after a redirect. Credentials never go to another host."`
	Agent               string            `yaml:"http_agent" default:"runner" doc:"The User-Agent header."`
	User                string            `yaml:"url_username" aliases:"user,username" doc:"The user for basic authentication."`
	Password            string            `yaml:"url_password" aliases:"password" secret:"true" doc:"The password for basic authentication."`
	ForceBasicAuth      bool              `yaml:"force_basic_auth" doc:"Send the password without waiting to be asked."`
	ValidateCerts       bool              `yaml:"validate_certs" default:"true" doc:"Check the server's certificate against the host's authorities."`
	CAPath              string            `yaml:"ca_path" doc:"A PEM file on the host with the authorities to trust."`
	ClientCert          string            `yaml:"client_cert" doc:"A PEM file on the host with a client certificate, and perhaps its key."`
	ClientKey           string            `yaml:"client_key" doc:"A PEM file on the host with the certificate's key."`
	UseProxy            bool              `yaml:"use_proxy" default:"true" doc:"Use http_proxy, https_proxy and no_proxy from the task's environment on the host."`
	Decompress          bool              `yaml:"decompress" default:"true" doc:"Undo a gzip Content-Encoding."`
}

func (r Requesting) check() error {
	address, err := url.Parse(r.URL)
	switch {
	case err != nil:
		return fmt.Errorf("url: %w", httpclient.Cause(err))
	case address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
		return errors.New("url must start with http:// or https:// and a host")
	case r.ClientKey != "" && r.ClientCert == "":
		return errors.New("client_key needs client_cert")
	}
	return nil
}

func (r Requesting) shownURL() string { return httpclient.Redact(r.URL) }

// session makes a task's requests.
type session struct {
	Requesting
	client *http.Client
	// follows says whether a redirect of a request with this method is followed.
	follows func(method string) bool
}

func (r Requesting) newSession(ctx context.Context, h runner.Reader, options httpclient.HostOptions, expected ...int) (*session, error) {
	r.maskCredentials(h)
	var err error
	if options.TLS, err = r.tlsConfig(ctx, h); err != nil {
		return nil, err
	}
	options.NoProxy = !r.UseProxy
	s := &session{Requesting: r, client: httpclient.Retrying(httpclient.OnHost(h, options), expected...), follows: func(string) bool { return true }}
	s.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if !s.follows(earlier[0].Method) {
			return http.ErrUseLastResponse
		}
		if len(earlier) > 10 {
			return errors.New("more than 10 redirects")
		}
		for _, name := range r.UnredirectedHeaders {
			next.Header.Del(name)
		}
		return nil
	}
	s.client.Jar, err = cookiejar.New(nil)
	return s, err
}

func (r Requesting) maskCredentials(h runner.Reader) {
	for name, text := range r.Headers {
		if strings.EqualFold(name, "Authorization") {
			h.Secret(text)
		}
	}
	if r.Password != "" {
		h.Secret(base64.StdEncoding.EncodeToString([]byte(r.User + ":" + r.Password)))
	}
	if address, err := url.Parse(r.URL); err == nil {
		if password, _ := address.User.Password(); password != "" {
			h.Secret(password)
		}
	}
}

func (r Requesting) tlsConfig(ctx context.Context, h runner.Reader) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: !r.ValidateCerts}
	if r.CAPath != "" {
		authorities, err := readHostFile(ctx, h, r.CAPath)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("ca_path %s holds no certificate", r.CAPath)
		}
	}
	if r.ClientCert != "" {
		certificate, certErr := readHostFile(ctx, h, r.ClientCert)
		key, keyErr := readHostFile(ctx, h, cmp.Or(r.ClientKey, r.ClientCert))
		if err := cmp.Or(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("client_cert %s: %w", r.ClientCert, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readHostFile(ctx context.Context, h runner.Reader, name string) ([]byte, error) {
	query := hostfs.Read(name)
	query.Expand = true
	info, err := query.Ask(ctx, h)
	if err == nil && !info.HasContent {
		err = fmt.Errorf("the host has no file %s", name)
	}
	return []byte(info.Content), err
}

// send makes a request, and repeats it with the password if the server asks for that.
func (s *session) send(ctx context.Context, method, address, body string, header http.Header) (*http.Response, error) {
	for withPassword := s.ForceBasicAuth; ; withPassword = true {
		request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
		if err != nil {
			return nil, httpclient.Cause(err)
		}
		request.Header.Set("User-Agent", s.Agent)
		for name := range header {
			request.Header.Set(name, header.Get(name))
		}
		for name, text := range s.Headers {
			request.Header.Set(name, text)
		}
		request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
		if withPassword && s.User != "" {
			request.SetBasicAuth(s.User, s.Password)
		}
		response, err := s.client.Do(request)
		if err != nil {
			return nil, explainTLS(httpclient.Cause(err))
		}
		if withPassword || s.User == "" || response.StatusCode != http.StatusUnauthorized {
			return response, nil
		}
		response.Body.Close()
	}
}

func explainTLS(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return runner.Hint(err, "give ca_path, or add the authority to the host's trusted certificates")
	}
	return err
}

// ifModifiedSince asks for the body only if it is newer than an existing file.
func ifModifiedSince(info hostfs.Info) http.Header {
	return http.Header{"If-Modified-Since": {info.Modified.UTC().Format(http.TimeFormat)}}
}

func (s *session) body(response *http.Response) (io.Reader, error) {
	if s.Decompress && response.ContentLength != 0 && response.Request.Method != http.MethodHead &&
		strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		return gzip.NewReader(response.Body)
	}
	return response.Body, nil
}

func secondsSince(start time.Time) int { return int(time.Since(start).Seconds()) }

// text reads a body that is to be held in memory.
func (s *session) text(response *http.Response) (string, error) {
	const limit = 64 << 20
	body, err := s.body(response)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if len(data) > limit {
		return "", runner.Hint(errors.New("the answer is larger than 64 MiB"), "save it with get_url or dest")
	}
	return string(data), err
}
