package web

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// A server must not be able to speak for the task through a header.
var reservedValues = []string{"changed", "failed", "skipped", "unreachable", "deferred", "ansible_facts", "json", "content", "rc", "results"}

// answerValues is what uri registers for an answer, apart from its body.
func answerValues(response *http.Response, jar http.CookieJar) *runner.Dict {
	values := &runner.Dict{}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		if key := strings.ToLower(strings.ReplaceAll(name, "-", "_")); !slices.Contains(reservedValues, key) {
			values.Set(key, strings.Join(response.Header[name], ", "))
		}
	}
	if location, err := response.Location(); err == nil {
		values.Set("location", httpclient.Redact(location.String()))
	}
	cookies, pairs := &runner.Dict{}, []string{}
	for _, cookie := range append(jar.Cookies(response.Request.URL), response.Cookies()...) {
		cookies.Set(cookie.Name, cookie.Value)
	}
	for name, text := range cookies.All() {
		pairs = append(pairs, fmt.Sprint(name, "=", text))
	}
	message := fmt.Sprintf("OK (%s bytes)", cmp.Or(response.Header.Get("Content-Length"), "unknown"))
	if response.StatusCode >= 300 {
		message = fmt.Sprintf("HTTP Error %d: %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	values.Update(value.NewDict("status", response.StatusCode, "url", httpclient.Redact(response.Request.URL.String()),
		"redirected", response.Request.Response != nil, "cookies", cookies, "cookies_string", strings.Join(pairs, "; "), "msg", message))
	return values
}

func isJSON(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return strings.HasSuffix(kind, "/json") || strings.HasSuffix(kind, "+json") || strings.HasSuffix(kind, "/javascript")
}
