package runner

import (
	"io/fs"
	"os"
	"path/filepath"

	"example.com/runner/internal/vault"
	"example.com/runner/runner/internal/playbook"
)

// A host's file may hold a secret long before the task that uses it comes to read it. So whatever the
// run's vault passwords open is masked from the start, in every file that the run might come to.

// concealFolders masks what is in the usual folders of the inventory, the plays and their roles.
func (e *explorer) concealFolders() {
	if len(e.run.Vault.Secrets()) == 0 {
		return
	}
	e.concealVars(e.run.Inventory.VarsFolders()...)
	for dir := range e.folders {
		e.concealVars(filepath.Join(dir, "vars"), filepath.Join(dir, "defaults"))
		e.concealSources(filepath.Join(dir, "files"))
	}
	for _, play := range e.run.plays {
		_, hosts, _ := e.run.playHosts(play) // precheck reports a bad pattern
		at, task := site{play: play, context: &play.Context, hosts: hosts}, &playbook.Task{Context: play.Context}
		for _, entry := range play.VarsFiles {
			names, isList := entry.Value.([]any)
			if !isList {
				names = []any{entry.Value}
			}
			for _, name := range names {
				e.concealVars(e.candidates(at, task, name, "vars")...)
			}
		}
	}
}

// concealNamed masks what is in the files that a task names.
func (e *explorer) concealNamed(at site, task *playbook.Task) {
	switch {
	case len(e.run.Vault.Secrets()) == 0 || task.Include != nil:
	case task.Module == "include_vars":
		e.concealVars(e.candidates(at, task, argument(task, "file", "dir"), "vars")...)
	case task.Module == "copy" || task.Module == "uri":
		if argument(task, "remote_src") != true && argument(task, "decrypt") != false {
			e.concealSources(e.candidates(at, task, argument(task, "src"), "files")...)
		}
	}
}

// candidates is files, without a note of those that are missing.
func (e *explorer) candidates(at site, task *playbook.Task, name any, usual string) []string {
	return (&explorer{run: e.run}).files(at, task, name, usual)
}

func (e *explorer) concealVars(roots ...string) {
	e.conceal(roots, "vars", e.run.loader.ConcealVars)
}

func (e *explorer) concealSources(roots ...string) {
	e.conceal(roots, "files", func(path string) {
		if info, err := os.Stat(path); err == nil && info.Size() <= vault.LargestMaskedVault {
			_, _, _ = e.run.Vault.DecryptFile(path) // only a task that reads it needs its password
		}
	})
}

// conceal has learn called once for each file at or under the roots, before the next output.
func (e *explorer) conceal(roots []string, kind string, learn func(path string)) {
	for _, root := range roots {
		if resolved, err := filepath.EvalSymlinks(root); err == nil {
			root = resolved
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // most do not exist
			key := [2]string{kind, path}
			switch {
			case err != nil:
			case e.concealed[key] && entry.IsDir():
				return filepath.SkipDir
			case !e.concealed[key] && !entry.IsDir():
				e.run.secrets.Expect(func() { learn(path) })
			}
			e.concealed[key] = true
			return nil
		})
	}
}
