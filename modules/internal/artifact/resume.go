package artifact

import (
	"context"
	"errors"
	"fmt"
	"hash"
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
	r := &resumption{file: file, digest: digest}
	err = httpclient.Download{Send: client.Do, Address: address, Retryable: retryable, Prepare: r.askForRest, Take: r.takeRest}.Run(ctx)
	if err != nil && !errors.Is(err, errComplete) {
		return err
	}
	return file.Sync()
}

// errComplete stops a download that has nothing left to ask for.
var errComplete = errors.New("the file is complete")

// resumption is a partial file. have and sum describe its content when a try starts.
type resumption struct {
	file   *os.File
	digest string
	have   int64
	sum    hash.Hash
}

func (r *resumption) askForRest(request *http.Request) (err error) {
	r.sum = hostfs.SHA256.New()
	if r.have, err = io.Copy(r.sum, io.NewSectionReader(r.file, 0, 1<<62)); err != nil {
		return err
	}
	if hostfs.Hex(r.sum) == r.digest {
		return errComplete
	}
	if request.Header.Del("Range"); r.have > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.have))
	}
	return nil
}

func (r *resumption) takeRest(response *http.Response) (err error) {
	file, digest, have, sum := r.file, r.digest, r.have, r.sum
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
