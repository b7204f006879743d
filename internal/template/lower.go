package template

import (
	"errors"
	"slices"
	"sync"

	"github.com/expr-lang/expr/ast"
	exprbuiltin "github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"example.com/runner/internal/value"
)

// expression is a Jinja expression as an expr program. Order of evaluation and short circuits are
// expr's own; each operation is a function, because expr's operators have Go's meaning, not Python's.
type expression struct {
	program func() *vm.Program // compiled when first run, since checking needs only the tree
	tree    *node
	path    *accessPath // if that is all of it: one operation needs no program
}

func lower(n *node) *expression {
	return &expression{sync.OnceValue(func() *vm.Program {
		config := &conf.Config{Functions: operationTable, ShortCircuit: true}
		return must(compiler.Compile(&exprparser.Tree{Node: lowerNode(n)}, config))
	}), n, asPath(n)}
}

func lowerNode(n *node) ast.Node {
	if p := asPath(n); p != nil {
		return operation(&node{kind: nameNode, at: n.at, value: p})
	}
	switch n.kind {
	case constantNode:
		return &ast.ConstantNode{Value: n.value}
	case ifNode:
		return choose(n, lowerNode(n.args[0]), lowerNode(n.args[1]), lowerNode(n.args[2]))
	case andNode:
		return let("left", lowerNode(n.args[0]), choose(n, variable("left"), lowerNode(n.args[1]), variable("left")))
	case orNode:
		return let("left", lowerNode(n.args[0]), choose(n, variable("left"), variable("left"), lowerNode(n.args[1])))
	case compareNode:
		return lowerComparison(n, lowerNode(n.args[0]), 0)
	}
	args := make([]ast.Node, len(n.args))
	for i, arg := range n.args {
		args[i] = lowerNode(arg)
	}
	return operation(n, args...)
}

// lowerComparison makes a < b < c into a < b and b < c, with b evaluated once.
func lowerComparison(n *node, left ast.Node, i int) ast.Node {
	link, right := &node{kind: compareNode, at: n.at, name: n.labels[i]}, lowerNode(n.args[i+1])
	if i == len(n.labels)-1 {
		return operation(link, left, right)
	}
	return let("left", left, let("middle", right, &ast.ConditionalNode{
		Cond: operation(link, variable("left"), variable("middle")),
		Exp1: lowerComparison(n, variable("middle"), i+1),
		Exp2: &ast.BoolNode{},
	}))
}

func variable(name string) ast.Node { return &ast.IdentifierNode{Value: name} }

func let(name string, v, in ast.Node) ast.Node {
	return &ast.VariableDeclaratorNode{Name: name, Value: v, Expr: in}
}

func choose(n *node, condition, then, otherwise ast.Node) ast.Node {
	return &ast.ConditionalNode{Cond: operation(newNode(truthNode, n.at), condition), Exp1: then, Exp2: otherwise}
}

// operation calls the function for n's kind. The program's environment, $env, is the frame.
func operation(n *node, args ...ast.Node) ast.Node {
	return &ast.CallNode{
		Callee:    variable(string(n.kind)),
		Arguments: append([]ast.Node{variable("$env"), &ast.ConstantNode{Value: n}}, args...),
	}
}

var operationTable = conf.FunctionsTable{}

func init() {
	type operations map[nodeKind]func(f *frame, n *node, args []any) any
	register := func(builds bool, table operations) {
		for kind, do := range table {
			operationTable[string(kind)] = &exprbuiltin.Function{Name: string(kind), Func: func(args ...any) (any, error) {
				f, n := args[0].(*frame), args[1].(*node)
				f.at = n.at
				if kind != nameNode && kind != truthNode { // which are quick, or count for themselves
					f.run.step()
				}
				result := do(f, n, args[2:])
				if builds {
					f.run.charge(result)
				}
				return result, nil
			}}
		}
	}
	register(false, operations{
		nameNode:      func(f *frame, n *node, _ []any) any { return f.read(n.value.(*accessPath)) },
		capturedNode:  func(f *frame, _ *node, _ []any) any { return f.captured },
		blankNode:     func(*frame, *node, []any) any { return &undefined{cause: "an inline if has no else", blank: true} },
		attributeNode: func(f *frame, n *node, args []any) any { return f.member(args[0], n.name) },
		indexNode:     func(f *frame, _ *node, args []any) any { return f.member(args[0], args[1]) },
		truthNode:     func(_ *frame, _ *node, args []any) any { return truthy(args[0]) },
		notNode:       func(_ *frame, _ *node, args []any) any { return !truthy(args[0]) },
		signNode:      func(_ *frame, n *node, args []any) any { return signed(n.name, args[0]) },
		compareNode:   func(f *frame, n *node, args []any) any { return f.run.compare(n.name, args[0], args[1]) },
		testNode:      applyPlugin,
	})
	register(true, operations{
		embeddedNode: func(f *frame, n *node, _ []any) any {
			return f.adopt(&value.Template{Source: n.value.(string), Pos: f.position(n.at)}, nil, nil)
		},
		listNode:  func(_ *frame, _ *node, args []any) any { return newList(slices.Clone(args)) },
		tupleNode: func(_ *frame, _ *node, args []any) any { return newTuple(slices.Clone(args)...) },
		dictNode:  func(_ *frame, _ *node, args []any) any { return newDict(args...) },
		sliceNode: func(_ *frame, _ *node, args []any) any { return slice(args[0], args[1], args[2], args[3]) },
		binaryNode: func(f *frame, n *node, args []any) any {
			if format, ok := args[0].(string); ok && n.name == "%" {
				return f.run.percentFormat(format, defined(args[1]))
			}
			return arithmetic(n.name, args[0], args[1])
		},
		filterNode: applyPlugin,
		callNode:   func(f *frame, n *node, args []any) any { return f.call(args[0], gather(n.labels, args[1:])) },
		methodNode: func(f *frame, n *node, args []any) any {
			return f.call(f.method(args[0], n.name), gather(n.labels, args[1:]))
		},
	})
}

func applyPlugin(f *frame, n *node, args []any) any {
	return f.plugin(n.kind, n.name).apply(f, args[0], gather(n.labels, args[1:]))
}

var machines = sync.Pool{New: func() any { return &vm.VM{} }}

func (f *frame) evaluate(e *expression) any {
	if e.path != nil {
		return f.read(e.path)
	}
	machine := machines.Get().(*vm.VM)
	result, err := machine.Run(e.program(), f)
	machines.Put(machine)
	if wrapper, ok := errors.AsType[*file.Error](err); ok && wrapper.Prev != nil {
		err = wrapper.Prev
	} else if ok {
		panic(wrapper.Message)
	}
	return must(result, err)
}
