package runner

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/lint"
	"example.com/runner/runner/internal/playbook"
)

const extraVarsSource = "--extra-vars"

func (e *explorer) noteVariables(at site, task *playbook.Task) {
	v := e.run.modules[task.Module].variables
	if v != nil && !slices.Contains(e.variables, v) {
		e.variables = append(e.variables, v)
	}
	if a := task.Args; v != nil && at.sure && value.Literal(a.Named) && len(a.Whole)+len(a.Defaults) == 0 {
		e.literalTasks = append(e.literalTasks, task)
	}
}

func (e *explorer) indexVarsFilesAndExtraVars() {
	paths := slices.Clone(e.varsFiles)
	for _, text := range e.run.ExtraVars {
		if path, isFile := extraVarsFile(text); isFile {
			paths = append(paths, path)
		}
	}
	inFiles := map[string]bool{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if document, err := e.run.loader.Read(path); err == nil { // the first reading has reported any error
			e.index.AddSettings(document)
			for _, pair := range document.Pairs {
				inFiles[pair.Name()] = true
			}
		}
	}
	for key, v := range e.run.extraVars.All() {
		if name := value.Text(key); inFiles[name] {
			e.index.AddValue(v)
		} else {
			e.index.AddInventoryVariable(name, v, diag.Pos{File: extraVarsSource}, nil)
		}
	}
}

// checkLiteralTasks judges the arguments that no variable can add to, since nothing sets one.
func (e *explorer) checkLiteralTasks() (findings []error) {
	for _, task := range e.literalTasks {
		open := slices.ContainsFunc(task.Args.Schema.Fields, func(f *args.Field) bool {
			_, given := task.Args.Named.Get(f.Name)
			mayBeSet := e.index.Defines(f.Variable) || f.Required && e.index.Expects(f.Variable, task.Pos.File)
			return !given && (f.Variable != "" && mayBeSet || f.Derived != "" && f.Required)
		})
		if !open && !e.varsUnread {
			_, err := task.Args.Decode(task.Args.Named, nil)
			for _, finding := range diag.Split(err) {
				findings = append(findings, diag.At(task.Pos, prefixed(task.Module, finding)))
			}
		}
	}
	return findings
}

// nearMisses refuses a setting that is one slip from a variable of the run's modules, since the run
// would ignore it. Anything in the project that reads the name excuses it.
func (e *explorer) nearMisses() (findings []error) {
	if len(e.variables) == 0 {
		return nil
	}
	excused := map[string]bool{}
	for _, miss := range e.index.NearMisses(variableNames(e.variables)) {
		// What an inventory script sets has no line, and may not be the user's to rename.
		if miss.Pos.Line == 0 && miss.Pos.File != extraVarsSource || isAnotherWord(miss) {
			continue
		}
		if _, searched := excused[miss.Name]; !searched {
			excused[miss.Name] = e.projectReads(miss.Name)
		}
		if !excused[miss.Name] {
			findings = append(findings, miss.Finding())
		}
	}
	return findings
}

// isAnotherWord tells cpu from gpu, and node_id from node_ip: in a short word, one letter makes the meaning.
func isAnotherWord(miss lint.NearMiss) bool {
	const short = 4
	if len(miss.Meant) <= short {
		return true
	}
	typed, meant := strings.Split(miss.Name, "_"), strings.Split(miss.Meant, "_")
	for i := range min(len(typed), len(meant)) {
		if len(meant[i]) < short && len(typed) == len(meant) && sortedLetters(typed[i]) != sortedLetters(meant[i]) {
			return true
		}
	}
	return false
}

func sortedLetters(word string) string {
	return string(slices.Sorted(slices.Values([]byte(strings.ToLower(word)))))
}

// projectReads looks for the name in the playbooks, roles and templates that this run does not load.
func (e *explorer) projectReads(name string) (found bool) {
	// A name is set where ":" or one "=" follows it, or its closing quote. Anywhere else outside a comment, it may be read.
	read := regexp.MustCompile(`(?m)^[ \t]*([^#;\s].*?)??\b` + regexp.QuoteMeta(name) + `\b(["'][ \t]*[^: \t]|[ \t]*([^:= \t"']|==))`)
	for _, dir := range slices.Concat(sortedKeys(e.folders), e.run.Config.RolesPath) {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // what cannot be read reads nothing
			switch {
			case found:
				return fs.SkipAll
			case err != nil:
			case entry.IsDir() && path != dir && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case slices.Contains([]string{".yaml", ".yml", ".j2"}, filepath.Ext(path)) || strings.Contains(path, "/templates/"):
				text, _ := os.ReadFile(path)
				found = bytes.Contains(text, []byte(name)) && read.Match(text)
			}
			return nil
		})
	}
	return found
}
