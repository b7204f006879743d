package template

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// form is where a piece of source was written, which decides how it is read.
type form int

const (
	yamlValue form = iota
	templateFile
	bareExpression
	conditionWithTemplates // a bare expression whose string literals may hold templates
	nativeExpression
)

// unit is a piece of source, and the key of its compiled form in the cache.
type unit struct {
	source  string
	form    form
	options FileOptions
}

func valueUnit(t *value.Template) unit {
	if t.Native {
		return unit{source: t.Source, form: nativeExpression}
	}
	return unit{source: t.Source}
}

// compiled holds no position, so that the same source written in two places shares it.
type compiled struct {
	source  string // with its line ends made \n
	body    []statement
	blocks  []*blockStatement
	options FileOptions // for the files that it includes
	newline string
	result  *expression // instead of a body
	native  *nativeProgram
	err     *finding
	unknown []*finding // filters and tests, which are an error only when reached
}

// finding is an error at an offset in the source.
type finding struct {
	error
	at int
}

const maxCachedBytes = 32 << 20

var (
	cache       sync.Map
	cachedBytes atomic.Int64
)

func (u unit) compile() *compiled {
	if c, ok := cache.Load(u); ok {
		return c.(*compiled)
	}
	c := &compiled{source: strings.ReplaceAll(strings.ReplaceAll(u.source, "\r\n", "\n"), "\r", "\n")}
	err := catch(func() {
		if u.form == nativeExpression {
			c.native = compileNative(c.source)
		} else {
			c.parse(u.form, u.options)
		}
	})
	if err != nil && !errors.As(err, &c.err) {
		c.err = &finding{error: err}
	}
	if cachedBytes.Add(int64(len(u.source))) > maxCachedBytes {
		cache.Clear()
		cachedBytes.Store(0)
	}
	cache.Store(u, c)
	return c
}

func (u unit) check(pos diag.Pos) error {
	f := &frame{code: u.compile(), form: u.form, pos: pos}
	if f.code.err != nil {
		return diag.At(f.position(f.code.err.at), f.code.err.error)
	}
	var found []error
	for _, unknown := range f.code.unknown {
		found = append(found, diag.At(f.position(unknown.at), unknown.error))
	}
	return errors.Join(found...)
}

// position is exact in a template file. A YAML value has lost its quoting and indentation, so
// everything in it is placed at its start.
func (f *frame) position(offset int) diag.Pos {
	if f.form != templateFile {
		return f.pos
	}
	before := f.code.source[:min(offset, len(f.code.source))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return diag.Pos{File: f.pos.File, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
}
