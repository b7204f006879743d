package template

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

const headerPrefix = "#jinja2:"

// dialect is how one template marks its tags and treats the space around them.
type dialect struct {
	FileOptions
	trimBlocks, keepLastNewline bool
	newline                     string
}

// readDialect applies a "#jinja2:" first line to options, and says where the template starts.
func readDialect(source string, options FileOptions) (d dialect, start int) {
	d = dialect{FileOptions: options, trimBlocks: !options.KeepBlockNewlines, newline: "\n"}
	if strings.HasPrefix(source, headerPrefix) {
		line, _, ended := strings.Cut(source, "\n")
		if !ended {
			failAt(0, "the %s line needs a line end after it", headerPrefix)
		}
		d.readHeader(line)
		start = len(line) + 1
	}
	d.VariableStart, d.VariableEnd = cmp.Or(d.VariableStart, "{{"), cmp.Or(d.VariableEnd, "}}")
	d.BlockStart, d.BlockEnd = cmp.Or(d.BlockStart, "{%"), cmp.Or(d.BlockEnd, "%}")
	d.CommentStart, d.CommentEnd = cmp.Or(d.CommentStart, "{#"), cmp.Or(d.CommentEnd, "#}")
	if d.VariableStart == d.BlockStart || d.VariableStart == d.CommentStart || d.BlockStart == d.CommentStart {
		failAt(0, "variables, blocks and comments must start with different marks")
	}
	return d, start
}

func (d *dialect) readHeader(line string) {
	flags := map[string]*bool{
		"trim_blocks": &d.trimBlocks, "lstrip_blocks": &d.StripBlockIndent, "keep_trailing_newline": &d.keepLastNewline,
	}
	marks := map[string]*string{
		"variable_start_string": &d.VariableStart, "variable_end_string": &d.VariableEnd,
		"block_start_string": &d.BlockStart, "block_end_string": &d.BlockEnd,
		"comment_start_string": &d.CommentStart, "comment_end_string": &d.CommentEnd,
		"newline_sequence": &d.newline,
	}
	l := lexer{source: line, at: len(headerPrefix)}
	l.tag("", false)
	for p := (parser{tokens: l.tokens}); p.peek().kind != endToken; p.accept(",") {
		key := p.name()
		p.expect(":")
		setting := p.primary()
		flag, isFlag := setting.value.(bool)
		mark, isMark := setting.value.(string)
		switch {
		case flags[key.text] != nil && isFlag:
			*flags[key.text] = flag
		case marks[key.text] != nil && isMark:
			*marks[key.text] = mark
		case flags[key.text] != nil:
			failAt(setting.at, "%s must be True or False, without quotes", key.text)
		case marks[key.text] != nil:
			failAt(setting.at, "%s must be text in quotes", key.text)
		default:
			known := slices.AppendSeq(slices.Collect(maps.Keys(flags)), maps.Keys(marks))
			panic(&finding{diag.Suggest(fmt.Errorf("unknown %s setting %s", headerPrefix, key.text), key.text, known), key.at})
		}
	}
}
