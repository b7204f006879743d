package registration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/httpclient"
)

// messageFormat is the version of both kinds of message.
const messageFormat = 1

// identity is how every message starts.
type identity struct {
	Format int `json:"format"`
	// ClusterID is the UID of the namespace kube-system, which lasts as long as the cluster.
	ClusterID         string `json:"clusterId"`
	Name              string `json:"name,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion"`
}

func identify(ctx context.Context, client kubernetes.Interface, name string) (identity, error) {
	namespace, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return identity{}, kubeapi.Explain(err, "read the cluster's id")
	}
	// ServerVersion would take no context.
	var info version.Info
	text, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	return identity{messageFormat, string(namespace.UID), name, info.GitVersion}, kubeapi.Explain(err, "read the cluster's version")
}

func checkURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return errors.New("the URL must start with https:// or http:// and a host")
	}
	return nil
}

// service is the URL's scheme and host. Its path may be a secret, as with many webhooks.
func service(address string) string {
	parsed, _ := url.Parse(address) // checked
	return parsed.Scheme + "://" + parsed.Host
}

// post follows no redirect: that would turn it into a GET, whose success means nothing.
func post(ctx context.Context, address, token string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return httpclient.Cause(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "runner")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := httpclient.Retrying(httpclient.Local(httpclient.Stall))
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return httpclient.Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	refusal := httpclient.Refusal(response)
	refusal.Status = fmt.Sprint(refusal.Code, " ", http.StatusText(refusal.Code)) // the server's own words are not shown
	if code := errorCode(response.Body); code != "" {
		return fmt.Errorf("%w, with the code %s", refusal, code)
	}
	return refusal
}

var codeShape = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)

// errorCode is the answer's code, data.code or error.code. Anything that is not shaped like one might quote the request.
func errorCode(body io.Reader) string {
	type coded struct{ Code string }
	var answer struct {
		coded
		Data, Error coded
	}
	_ = json.NewDecoder(io.LimitReader(body, 64<<10)).Decode(&answer) // the fields that fit are filled all the same
	for _, code := range []string{answer.Code, answer.Data.Code, answer.Error.Code} {
		if codeShape.MatchString(code) {
			return code
		}
	}
	return ""
}
