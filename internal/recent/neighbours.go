package recent

import "context"

type neighbours struct{}

// WithNeighbours says what the items around this one give for an argument, as far as can be foreseen.
func WithNeighbours(ctx context.Context, values func(argument string) []string) context.Context {
	return context.WithValue(ctx, neighbours{}, values)
}

// Neighbours lets a module read for several items of a loop at once. The values are guesses, this
// item's among them, and there are none when an answer would not be kept.
func Neighbours(ctx context.Context, argument string) []string {
	if values, ok := ctx.Value(neighbours{}).(func(string) []string); ok && ctx.Value(polling{}) == nil {
		return values(argument)
	}
	return nil
}

// Ended reports whether every read is a fresh one by now.
func (r *Reads) Ended() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended
}
