package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
)

func openPartial(name string, flags int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|flags, 0o644)
}

// Requester makes HTTP requests.
type Requester interface {
	Do(*http.Request) (*http.Response, error)
}

var errBadStart = errors.New("what an earlier download left does not fit the rest")

// Resume completes the file partial from an address. It succeeds only if the file then has the SHA-256.
func Resume(ctx context.Context, client Requester, address, digest, partial string) error {
	file, err := openPartial(partial, os.O_APPEND)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := httpclient.Retry(ctx, mayPass, func() error { return fetchRest(ctx, client, address, digest, file) }); err != nil {
		return err
	}
	return file.Sync()
}

func fetchRest(ctx context.Context, client Requester, address, digest string, file *os.File) error {
	sum := hostfs.SHA256.New()
	have, err := io.Copy(sum, io.NewSectionReader(file, 0, 1<<62))
	if err != nil || hostfs.Hex(sum) == digest {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return httpclient.Cause(err)
	}
	if have > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", have))
	}
	response, err := client.Do(request)
	if err != nil {
		return httpclient.Cause(err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusPartialContent:
	case response.StatusCode == http.StatusRequestedRangeNotSatisfiable && have > 0:
		return errors.Join(errBadStart, file.Truncate(0))
	case response.StatusCode != http.StatusOK:
		return httpclient.Refusal(response)
	default:
		have = 0
		sum.Reset()
		if err := file.Truncate(0); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.MultiWriter(file, sum), response.Body); err != nil {
		return err
	}
	if err = mismatch(digest, hostfs.Hex(sum)); err == nil {
		return nil
	} else if have > 0 {
		err = errBadStart
	}
	if truncating := file.Truncate(0); truncating != nil {
		return truncating
	}
	return err
}
