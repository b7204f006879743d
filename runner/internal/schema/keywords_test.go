package schema

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The loader's tables are built of closures while it reads, so only its source lists them.
func TestKeywordsAreTheLoaders(t *testing.T) {
	paths, _ := filepath.Glob("../playbook/*.go")
	loader := map[string]bool{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if table, ok := node.(*ast.CompositeLit); ok {
				if kind, named := table.Type.(*ast.Ident); named && kind.Name == "keywords" {
					for _, entry := range table.Elts {
						loader[strings.Trim(entry.(*ast.CompositeLit).Elts[0].(*ast.BasicLit).Value, `"`)] = true
					}
				}
			}
		}
	}
	ours := merged(inheritedKeywords(), belowPlayKeywords(), playKeywords(), importKeywords(), roleKeywords(), blockKeywords(), taskKeywords(), loopKeywords(), promptKeywords())
	// A role's metadata has no schema.
	for _, keyword := range []string{"galaxy_info", "argument_specs", "allow_duplicates", "dependencies"} {
		ours[keyword] = &Schema{}
	}
	for _, keyword := range slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(loader)) {
		if loader[keyword] != (ours[keyword] != nil) {
			t.Errorf("%s: in the loader %v, in keywords.go %v", keyword, loader[keyword], ours[keyword] != nil)
		}
	}
}
