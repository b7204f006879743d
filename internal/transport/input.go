package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
)

const (
	// inlineLimit is the most input that travels inside the request. It fits a pipe's buffer.
	inlineLimit = 32 << 10
	chunkSize   = 1 << 20
)

// input is a command's stdin. Its head is read in advance, to learn whether that is all of it.
type input struct {
	head []byte
	rest io.Reader
	// restAt is where rest began, or -1 if it cannot seek.
	restAt int64

	unsent  io.Reader // nil until streaming starts
	buffer  bytes.Buffer
	reading chan chunk // not nil while a read is under way
}

type chunk struct {
	data []byte // empty at the end
	err  error
}

func newInput(ctx context.Context, stdin io.Reader) (*input, error) {
	in := &input{restAt: -1}
	if stdin == nil {
		return in, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case first := <-readChunk(stdin, new(bytes.Buffer), inlineLimit+1):
		if first.err != nil {
			return nil, first.err
		}
		in.head = first.data
	}
	if len(in.head) > inlineLimit {
		in.rest = stdin
		if seeker, ok := stdin.(io.Seeker); ok {
			if at, err := seeker.Seek(0, io.SeekCurrent); err == nil {
				in.restAt = at
			}
		}
	}
	return in, nil
}

// readChunk reads in the background, because a reader may block for longer than we may wait.
// It avoids io.ReadFull, which would pass a reader's own io.ErrUnexpectedEOF for a short last chunk.
func readChunk(from io.Reader, buffer *bytes.Buffer, limit int64) chan chunk {
	done := make(chan chunk, 1)
	go func() {
		buffer.Reset()
		if _, err := buffer.ReadFrom(io.LimitReader(from, limit)); err != nil {
			done <- chunk{err: fmt.Errorf("read the command's input: %w", err)}
			return
		}
		done <- chunk{data: buffer.Bytes()}
	}()
	return done
}

func (in *input) streams() bool { return in.rest != nil }

// readNext starts on the next chunk, which overwrites the last.
func (in *input) readNext() {
	if in.unsent == nil {
		in.unsent = io.MultiReader(bytes.NewReader(in.head), in.rest)
	}
	in.reading = readChunk(in.unsent, &in.buffer, chunkSize)
}

func (in *input) rewind(ctx context.Context) bool {
	if in.unsent == nil {
		return true
	}
	if in.restAt < 0 {
		return false
	}
	if in.reading != nil {
		select {
		case <-in.reading:
		case <-ctx.Done():
			return false
		}
	}
	// The lost shell's writer may still hold the old buffer.
	in.unsent, in.reading, in.buffer = nil, nil, bytes.Buffer{}
	_, err := in.rest.(io.Seeker).Seek(in.restAt, io.SeekStart)
	return err == nil
}
