package template

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"example.com/runner/internal/value"
)

// nativeProgram is a value tagged !expr. Its syntax and meaning are expr's; only reading a
// variable is ours, so that it stays lazy.
type nativeProgram struct {
	program   *vm.Program
	variables []string
}

func compileNative(source string) *nativeProgram {
	tree, err := exprparser.Parse(source)
	failNative(err)
	p := &nativePatcher{}
	ast.Find(tree.Node, func(n ast.Node) bool {
		if declared, ok := n.(*ast.VariableDeclaratorNode); ok {
			p.declared = append(p.declared, declared.Name)
		}
		return false
	})
	program, err := expr.Compile(source, expr.Patch(p),
		expr.Function("$variable", func(args ...any) (any, error) { return defined(args[0].(*frame).variable(args[1].(string))), nil }),
		expr.Function("$member", nativeMember),
		expr.Function("$plain", func(args ...any) (any, error) { return value.Plain(plain(args[0])), nil }),
		expr.Function("$bounded", nativeBounded))
	failNative(err)
	return &nativeProgram{program, p.variables}
}

// failNative reports one of expr's errors on one line.
func failNative(err error) {
	if e, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(e.Message)
	}
	if err != nil {
		fail("!expr: %w", err)
	}
}

// nativePatcher turns a.b into $plain($member($variable(a), b)), and counts what loops and joins build.
type nativePatcher struct{ declared, variables []string }

func nativeCall(name string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: variable(name), Arguments: args}
}

func (p *nativePatcher) Visit(at *ast.Node) {
	switch n := (*at).(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(p.declared, n.Value) {
			p.variables = append(p.variables, n.Value)
			ast.Patch(at, nativeCall("$plain", nativeCall("$variable", variable("$env"), &ast.StringNode{Value: n.Value})))
		}
	case *ast.MemberNode:
		if object, ok := n.Node.(*ast.CallNode); ok && !n.Method && object.Callee.String() == "$plain" {
			ast.Patch(at, nativeCall("$plain", nativeCall("$member", object.Arguments[0], n.Property, &ast.BoolNode{Value: n.Optional || optionalRead(object.Arguments[0])})))
		}
	case *ast.PredicateNode:
		n.Node = nativeCall("$bounded", variable("$env"), n.Node)
	case *ast.VariableDeclaratorNode:
		n.Value = nativeCall("$bounded", variable("$env"), n.Value)
	}
}

// optionalRead reports whether n is a $member call within a ?. chain.
func optionalRead(n ast.Node) bool {
	args := n.(*ast.CallNode).Arguments
	optional, ok := args[len(args)-1].(*ast.BoolNode)
	return ok && optional.Value
}

func nativeMember(args ...any) (any, error) {
	object, key, optional := args[0], args[1], args[2].(bool)
	switch object := object.(type) {
	case *dict:
		v, _ := object.get(key) // a missing key is nil in expr
		return defined(v), nil
	case *list:
		i, ok := key.(int)
		if i, inside := position(i, object.len()); ok && inside {
			return defined(force(object.item(i))), nil
		}
	}
	if object == nil && optional {
		return nil, nil
	}
	return nil, fmt.Errorf("cannot fetch %v from %s", key, typeName(object))
}

func nativeBounded(args ...any) (any, error) {
	run := args[0].(*frame).run
	run.step()
	new(exporter).measure(reflect.ValueOf(args[1]), 0)
	return run.charge(args[1]), nil
}

// measure applies the limits on size to Go data that expr has built.
func (e *exporter) measure(v reflect.Value, depth int) {
	e.count(itemSize, depth)
	switch v.Kind() {
	case reflect.Interface:
		e.measure(v.Elem(), depth)
	case reflect.String:
		e.count(v.Len(), depth)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			e.measure(item, depth+1)
		}
	}
}

var goJargon = strings.NewReplacer("interface conversion: interface {}", "an operand", "runtime error: ", "")

func (f *frame) evaluateNative(p *nativeProgram) any {
	for _, name := range p.variables {
		if _, found := f.stored(name); !found && name != "omit" {
			panic(f.undefinedVariable(name))
		}
	}
	result, err := vm.Run(p.program, f)
	// expr leaves it to Go to notice a wrong operand, so there a runtime error is the expression's fault.
	if mistake, ok := errors.AsType[runtime.Error](err); ok {
		fail("!expr: %s", goJargon.Replace(mistake.Error()))
	}
	if wrapper, ok := errors.AsType[*file.Error](err); ok && wrapper.Prev != nil {
		panic(wrapper.Prev)
	}
	failNative(err)
	new(exporter).measure(reflect.ValueOf(result), 0)
	return f.data(value.From(result))
}
