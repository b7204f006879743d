package main

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"
)

const module = "example.com/runner/"

// script is shell text that a Go file holds.
type script struct {
	pos  token.Position
	text string
}

// finder type-checks our packages just far enough to know their constants.
type finder struct {
	root     string
	files    *token.FileSet
	packages map[string]*types.Package
	info     types.Info
	seen     map[string]bool
	scripts  []script
}

func newFinder(root string) *finder {
	return &finder{root: root, files: token.NewFileSet(), packages: map[string]*types.Package{}, seen: map[string]bool{},
		info: types.Info{Types: map[ast.Expr]types.TypeAndValue{}}}
}

// Import collects a package's scripts. Other modules' packages are left empty, so type errors are expected.
func (f *finder) Import(path string) (*types.Package, error) {
	folder, ours := strings.CutPrefix(path, module)
	if !ours {
		return types.NewPackage(path, filepath.Base(path)), nil
	}
	if known := f.packages[path]; known != nil {
		return known, nil
	}
	names, err := filepath.Glob(filepath.Join(f.root, folder, "*.go"))
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(f.files, name, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: f, Error: func(error) {}}
	f.packages[path], _ = config.Check(path, f.files, files, &f.info)
	for _, file := range files {
		ast.Inspect(file, f.visit)
	}
	return f.packages[path], nil
}

var (
	scriptName = regexp.MustCompile(`^script$|(Script|Functions?)$`)
	// runsScript are the functions whose first argument is a script.
	runsScript = regexp.MustCompile(`^(hostfs\.)?Script$|^transport\.Function$`)
)

func (f *finder) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.ValueSpec:
		for i, v := range node.Values {
			if text, _ := f.constant(v); scriptName.MatchString(node.Names[i].Name) || strings.HasPrefix(text, "#!/bin/sh") {
				f.add(v)
			}
		}
	case *ast.AssignStmt:
		for i, v := range node.Rhs {
			if scriptName.MatchString(types.ExprString(node.Lhs[i])) {
				f.add(v)
			}
		}
	case *ast.KeyValueExpr:
		if key := types.ExprString(node.Key); key == "Script" || key == "script" {
			f.add(node.Value)
		}
	case *ast.CallExpr:
		if runsScript.MatchString(types.ExprString(node.Fun)) {
			f.add(node.Args[0])
		}
		f.addAfterDashC(node.Args)
	case *ast.CompositeLit:
		f.addAfterDashC(node.Elts)
	}
	return true
}

func (f *finder) addAfterDashC(words []ast.Expr) {
	for i := 2; i < len(words); i++ {
		if types.ExprString(words[i-2]) == `"sh"` && types.ExprString(words[i-1]) == `"-c"` {
			f.add(words[i])
		}
	}
}

func (f *finder) add(e ast.Expr) {
	if text := f.appendText("", e); text != "" && !f.seen[text] {
		f.seen[text] = true
		f.scripts = append(f.scripts, script{f.files.Position(e.Pos()), text})
	}
}

// appendText has a stand-in for what is only known at run time: a word within a line, and nothing between lines.
func (f *finder) appendText(text string, e ast.Expr) string {
	if known, ok := f.constant(e); ok {
		return text + known
	}
	if sum, ok := e.(*ast.BinaryExpr); ok {
		return f.appendText(f.appendText(text, sum.X), sum.Y)
	}
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "0"
}

func (f *finder) constant(e ast.Expr) (string, bool) {
	v := f.info.Types[e].Value
	if literal, ok := e.(*ast.BasicLit); ok {
		v = constant.MakeFromLiteral(literal.Value, literal.Kind, 0)
	}
	if v == nil || v.Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(v), true
}
