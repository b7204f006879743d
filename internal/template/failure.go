package template

import (
	"errors"
	"fmt"
	"runtime"

	"example.com/runner/internal/diag"
)

// Inside this package an error travels as a panic, as it does in expr's virtual machine, which
// sits between most callers and callees. The exported functions catch it.

var errInternal = errors.New("internal error in the template evaluator")

func fail(format string, args ...any) { panic(fmt.Errorf(format, args...)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func catch(do func()) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w: %w", errInternal, thrown)
		case error:
			err = thrown
		default:
			err = fmt.Errorf("%w: %v", errInternal, thrown)
		}
	}()
	do()
	return nil
}

// undefined is both the value of something that is not there, and the error of using that value.
type undefined struct {
	cause string
	name  string
	known func() []string // names to suggest; called only for an error that is reported
	frame *frame
	at    int
	blank bool // from an inline if without else: it counts as empty text
}

func (u *undefined) Error() string { return u.cause }

func (u *undefined) explain() error {
	var err error = u
	if u.frame != nil {
		err = diag.At(u.frame.position(u.at), err)
	}
	if u.known != nil {
		err = diag.SuggestLater(err, u.name, u.known)
	}
	return err
}

func (f *frame) undefined(format string, args ...any) *undefined {
	return &undefined{cause: fmt.Sprintf(format, args...), frame: f, at: f.at}
}

func (u *undefined) suggesting(name string, known func() []string) *undefined {
	u.name, u.known = name, known
	return u
}

func isUndefined(v any) bool {
	_, is := v.(*undefined)
	return is
}

// defined returns v, or fails if it is undefined.
func defined(v any) any {
	u, is := v.(*undefined)
	if !is {
		return v
	}
	if u.blank {
		return ""
	}
	panic(u)
}

// bareUndefined returns err if it is an undefined value that may still flow on. Once it has been
// wrapped, it is an error like any other.
func bareUndefined(err error) *undefined {
	u, _ := err.(*undefined) //nolint:errorlint // see above
	return u
}

// placed gives err a position, unless it has its own.
func placed(pos diag.Pos, err error) error {
	if bareUndefined(err) != nil {
		return err
	}
	return diag.At(pos, err)
}

// orUndefined computes a value; if that trips over an undefined one, it is the result.
func orUndefined(compute func() any) (result any) {
	err := catch(func() { result = compute() })
	if u := bareUndefined(err); u != nil {
		return u
	}
	return must(result, err)
}
