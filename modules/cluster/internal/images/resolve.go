package images

import (
	"cmp"
	"context"
	"fmt"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"example.com/runner/modules/internal/httpclient"
)

// connect uses the credentials of "docker login".
func connect(image Image, plainHTTP bool) (*remote.Repository, error) {
	repository, err := remote.NewRepository(image.Repository())
	if err != nil {
		return nil, err
	}
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return nil, fmt.Errorf("read Docker's credentials: %w", err)
	}
	repository.PlainHTTP = plainHTTP
	repository.Client = &auth.Client{Client: httpclient.Retrying(httpclient.Local(httpclient.Stall)), Credential: credentials.Credential(store), Cache: auth.NewCache()}
	return repository, nil
}

// Resolve asks the image's registry which digest its tag has now: that of the index, if there is
// one, so that it holds for every architecture.
func Resolve(ctx context.Context, image Image, plainHTTP bool) (string, error) {
	repository, err := connect(image, plainHTTP)
	if err != nil {
		return "", err
	}
	found, err := repository.Resolve(ctx, cmp.Or(image.Tag, "latest"))
	if err != nil {
		return "", fmt.Errorf("look up %s: %w", image, httpclient.Cause(err))
	}
	return found.Digest.String(), nil
}
