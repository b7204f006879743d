package httpclient

import (
	"context"
	"fmt"
	"io"
	"time"
)

const (
	// Stall is how long a download on the operator's machine may go without a byte.
	Stall = time.Minute
	// largestRead is more than the largest public chart repository's index.
	largestRead = 256 << 20
)

// ReadAll gets a document into the memory of the operator's machine.
func ReadAll(ctx context.Context, address string) ([]byte, error) {
	body, err := Get(ctx, Retrying(Local(Stall)), address)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, largestRead+1))
	if len(data) > largestRead {
		return nil, fmt.Errorf("it is larger than %d MiB", largestRead>>20)
	}
	return data, err
}
