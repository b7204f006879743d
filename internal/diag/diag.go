// Package diag builds errors that say where a problem is and what to do about it.
package diag

import (
	"errors"
	"fmt"
)

// Pos is a place in a file. Line and Column count from 1; zero means unknown.
type Pos struct {
	File         string
	Line, Column int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

type located struct {
	pos Pos
	err error
}

func (e *located) Error() string { return e.pos.String() + ": " + e.err.Error() }
func (e *located) Unwrap() error { return e.err }

// Errorf makes an error that starts with file:line:column.
func Errorf(pos Pos, format string, args ...any) error {
	return At(pos, fmt.Errorf(format, args...))
}

// At gives err a position. One that it already has is nearer the cause, and stays.
func At(pos Pos, err error) error {
	if _, has := PosOf(err); has || err == nil || pos.File == "" {
		return err
	}
	return &located{pos, err}
}

// PosOf returns the position that At gave err.
func PosOf(err error) (Pos, bool) {
	if e, ok := errors.AsType[*located](err); ok {
		return e.pos, true
	}
	return Pos{}, false
}

type hinted struct {
	err  error
	hint func() string
}

func (e *hinted) Error() string { return e.err.Error() }
func (e *hinted) Unwrap() error { return e.err }

// Hint attaches a remedy to err. It is shown on a line of its own, after the cause.
func Hint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	hint := fmt.Sprintf(format, args...)
	return &hinted{err, func() string { return hint }}
}

// HintOf returns err's remedy, or "".
func HintOf(err error) string {
	if e, ok := errors.AsType[*hinted](err); ok {
		return e.hint()
	}
	return ""
}

// Split lists the separate findings in an error made by errors.Join.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error }) // only an outermost join is a list
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, Split(part)...)
	}
	return all
}
