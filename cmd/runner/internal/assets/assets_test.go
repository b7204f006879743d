package assets_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/runner/cmd/runner/app"
	"example.com/runner/cmd/runner/internal/origin"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"runner": func() { app.Main() }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"edit": edit, "earlier": earlier},
	})
}

// edit FILE OLD NEW
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o644))
}

// earlier FILE NOW THEN makes it look as if an earlier release, with THEN in place of NOW, had written the file.
func earlier(ts *testscript.TestScript, _ bool, args []string) {
	edit(ts, false, args)
	var marker struct {
		Format int                          `json:"format"`
		Files  map[string]map[string]string `json:"files"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(origin.MarkerFile)), &marker))
	marker.Files[args[0]] = map[string]string{"release": "v0.0.1", "text": strings.Replace(marker.Files[args[0]]["text"], args[1], args[2], 1)}
	text, err := json.Marshal(marker)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(origin.MarkerFile), text, 0o644))
}
