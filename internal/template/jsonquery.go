package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/jmespath-community/go-jmespath/pkg/functions"
	"github.com/jmespath-community/go-jmespath/pkg/interpreter"
	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"example.com/runner/internal/value"
)

// jsonQuery runs JMESPath. The library works on Go maps, whose order is random, so this keeps
// track of the order of keys: a file made from the result must not change from run to run.
type jsonQuery struct {
	originals map[unsafe.Pointer]*value.Dict // by the map that stands for each
	rank      map[string]int                 // of keys in maps that the query builds
	wide      map[float64]int                // integers that a float cannot hold
	spelled   map[float64]any                // the numeral that a number came from; nil if it came in several ways
}

const valuesInOrder = "values in order" // no query can spell it

var literalSyntax = regexp.MustCompile(`'(\\.|[^'])*'|"(\\.|[^"])*"|\x60[^\x60\\]*\x60`)

// quoteBareLiteral allows text between backticks without quotes, which JMESPath deprecates and playbooks use.
func quoteBareLiteral(literal string) string {
	inside := literal[1 : len(literal)-1]
	if literal[0] != '`' || json.Valid([]byte(inside)) {
		return literal
	}
	return "`" + string(must(json.Marshal(strings.TrimLeft(inside, " ")))) + "`"
}

func queryJSON(c *call) any {
	tree := must(parsing.NewParser().Parse(literalSyntax.ReplaceAllStringFunc(toString(c.arg("expr")), quoteBareLiteral)))
	q := jsonQuery{map[unsafe.Pointer]*value.Dict{}, map[string]int{}, map[float64]int{}, map[float64]any{}}
	q.prepare(&tree)
	data := q.toLibrary(plain(c.input))
	if strings.Contains(toString(c.arg("expr")), "(") { // a function may work out the same number
		clear(q.spelled)
	}
	object, anything := []functions.ArgSpec{{Types: []functions.JpType{functions.JpObject}}}, []functions.ArgSpec{{Types: []functions.JpType{functions.JpAny}}}
	caller := interpreter.NewFunctionCaller(append(functions.GetDefaultFunctions(),
		functions.FunctionEntry{Name: "keys", Arguments: object, Handler: q.listing(func(key string, _ any) any { return key })},
		functions.FunctionEntry{Name: "values", Arguments: object, Handler: q.listing(func(_ string, v any) any { return v })},
		functions.FunctionEntry{Name: "items", Arguments: object, Handler: q.listing(func(key string, v any) any { return []any{key, v} })},
		functions.FunctionEntry{Name: "merge", Arguments: []functions.ArgSpec{{Types: object[0].Types, Variadic: true}}, Handler: q.merge},
		functions.FunctionEntry{Name: valuesInOrder, Arguments: anything, Handler: q.listing(func(_ string, v any) any { return v })},
	)...)
	return c.data(q.fromLibrary(must(interpreter.NewInterpreter(data, caller, nil).Execute(tree, data))))
}

// prepare rewrites "x.*" as a projection over the values in order, and ranks the keys that the query names.
func (q jsonQuery) prepare(n *parsing.ASTNode) {
	switch n.NodeType {
	case parsing.ASTKeyValPair:
		q.note(n.Value.(string))
	case parsing.ASTValueProjection:
		n.NodeType = parsing.ASTProjection
		n.Children[0] = parsing.ASTNode{NodeType: parsing.ASTFunctionExpression, Value: valuesInOrder, Children: []parsing.ASTNode{n.Children[0]}}
	}
	for i := range n.Children {
		q.prepare(&n.Children[i])
	}
}

func (q jsonQuery) note(key string) {
	if q.rank[key] == 0 {
		q.rank[key] = len(q.rank) + 1
	}
}

func (q jsonQuery) keys(m map[string]any) []string {
	if original := q.originals[reflect.ValueOf(m).UnsafePointer()]; original != nil {
		return original.Keys()
	}
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int { return cmp.Or(q.rank[a]-q.rank[b], cmp.Compare(a, b)) })
}

func (q jsonQuery) listing(entry func(key string, v any) any) functions.JpFunction {
	return func(arguments []any) (any, error) {
		m, isObject := arguments[0].(map[string]any)
		if !isObject {
			return nil, nil
		}
		return mapped(q.keys(m), func(key string) any { return entry(key, m[key]) }), nil
	}
}

func (q jsonQuery) merge(objects []any) (any, error) {
	merged := &value.Dict{}
	for _, object := range objects {
		d, ok := q.fromLibrary(object).(*value.Dict)
		if !ok {
			return nil, errors.New("merge takes objects")
		}
		merged.Update(d)
	}
	return q.toLibrary(merged), nil
}

func (q jsonQuery) toLibrary(v any) any {
	if f, isNumber := asFloat(v); isNumber && typeName(v) != "bool" {
		numeral, _ := v.(*value.Numeral)
		if earlier, seen := q.spelled[f]; numeral == nil || seen && (earlier == nil || text(earlier) != numeral.Typed) {
			q.spelled[f] = nil
		} else {
			q.spelled[f] = numeral
		}
	}
	v = value.Bare(v)
	switch v := v.(type) {
	case int:
		if int(float64(v)) != v {
			q.wide[float64(v)] = v
		}
		return float64(v)
	case []any:
		return mapped(v, q.toLibrary)
	case *value.Dict:
		m := make(map[string]any, v.Len())
		for key, item := range v.All() {
			q.note(value.Text(key))
			m[value.Text(key)] = q.toLibrary(item)
		}
		q.originals[reflect.ValueOf(m).UnsafePointer()] = v
		return m
	}
	return v
}

func (q jsonQuery) fromLibrary(v any) any {
	switch v := v.(type) {
	case float64:
		if numeral := q.spelled[v]; numeral != nil {
			return numeral
		}
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return cmp.Or(q.wide[v], int(v))
		}
	case []any:
		return mapped(v, q.fromLibrary)
	case map[string]any:
		if original := q.originals[reflect.ValueOf(v).UnsafePointer()]; original != nil {
			return original
		}
		d := &value.Dict{}
		for _, key := range q.keys(v) {
			d.Set(key, q.fromLibrary(v[key]))
		}
		return d
	}
	return v
}
