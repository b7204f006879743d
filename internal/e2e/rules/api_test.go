package rules

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

var updateAPI = flag.Bool("update-api", false, "rewrite testdata/api-unstable.txt")

// exportedAPI has a line for each name that another module can import, with its type.
func exportedAPI(t *testing.T) (lines []string) {
	var public []string
	for line := range strings.Lines(output(t, "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")) {
		if path := strings.TrimSpace(line); path != "" && !strings.Contains(path+"/", "/internal/") {
			public = append(public, path)
		}
	}
	compiled := strings.Fields(output(t, "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, public...)...))
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(public, path)])
	})
	for _, path := range public {
		imported, err := reader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range imported.Scope().Names() {
			lines = append(lines, describe(imported.Name(), imported.Scope().Lookup(name))...)
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(owner string, object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	name := owner + "." + object.Name()
	if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + types.TypeString(object.Type(), (*types.Package).Name)}
	}
	lines := []string{name + " type"}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			lines = append(lines, describe(name, field)...)
		}
	}
	receiver := object.Type()
	if !types.IsInterface(receiver) {
		receiver = types.NewPointer(receiver)
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if len(method.Index()) == 1 { // not one of an embedded type
			lines = append(lines, describe(name, method.Obj())...)
		}
	}
	return lines
}

func listed(t *testing.T, file string) []string {
	text, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// api.txt is what docs/custom-modules.md promises, and only grows. api-unstable.txt names the rest, which
// is exported because the built-in modules and the command line are in other packages.
func TestTheExportedAPIChangesOnlyOnPurpose(t *testing.T) {
	exported, promised := exportedAPI(t), listed(t, "api.txt")
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("programs rely on %s", line)
		}
	}
	var rest []string
	for _, line := range exported {
		if name, _, _ := strings.Cut(line, " "); !slices.Contains(promised, line) {
			rest = append(rest, name)
		}
	}
	if *updateAPI {
		if err := os.WriteFile("testdata/api-unstable.txt", []byte(strings.Join(rest, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const advice = "; if it must be so, run: go test ./internal/e2e/rules -run ExportedAPI -update-api"
	known := listed(t, "api-unstable.txt")
	for _, line := range slices.Concat(rest, known) {
		if !slices.Contains(known, line) {
			t.Errorf("%s is newly exported%s", line, advice)
		} else if !slices.Contains(rest, line) {
			t.Errorf("%s is no longer exported%s", line, advice)
		}
	}
}

func TestTheManualShowsThePromisedAPI(t *testing.T) {
	page := manual(t)[filepath.Join(lab.Root(), "docs", "custom-modules.md")]
	var names []string
	for _, line := range listed(t, "api.txt") {
		name, _, _ := strings.Cut(line, " ")
		if names = append(names, name); !regexp.MustCompile(fmt.Sprintf(`\b%s\b`, filepath.Ext(name)[1:])).MatchString(page) {
			t.Errorf("the page does not show %s", name)
		}
	}
	for _, name := range regexp.MustCompile(`\b(runner|host|app|playtest)\.[A-Z]\w*`).FindAllString(page, -1) {
		if !slices.Contains(names, name) {
			t.Errorf("the page shows %s, which testdata/api.txt does not list", name)
		}
	}
}

func TestAProgramForTheFirstReleaseCompiles(t *testing.T) {
	output(t, "go", "list", "-export", "./internal/e2e/rules/testdata/released") // which compiles, and does not link
}
