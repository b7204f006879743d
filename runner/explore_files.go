package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/playbook"
)

var globSyntax = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `?`, `\?`)

// matches lists what a name of that shape may mean in the folders. A computed start may be an
// absolute path, as in "{{ role_path }}/x". A name that is all computed means what is in the folders
// that are named usual, since the others hold files of every kind.
func matches(shape, usual string, folders []string) (paths []string) {
	shapes := []string{shape}
	if rest, ok := strings.CutPrefix(shape, "*/"); ok {
		shapes = append(shapes, rest)
	}
	if filepath.IsAbs(shape) {
		folders = []string{""}
	}
	stem := strings.TrimSuffix(filepath.Base(shape), filepath.Ext(shape))
	vague := strings.Trim(filepath.Dir(shape)+stem, "*./") == ""
	for _, folder := range folders {
		if vague && filepath.Base(folder) != usual {
			continue
		}
		for _, shape := range shapes {
			pattern := filepath.Join(strings.ReplaceAll(globSyntax.Replace(folder), "*", `\*`), globSyntax.Replace(shape))
			found, _ := filepath.Glob(pattern) // all but "*" is escaped
			paths = append(paths, found...)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") })
}

// filesUnder lists a folder's files that end in one of the extensions, at any depth.
func filesUnder(dir string, extensions ...string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // most do not exist
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains(extensions, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

var dataExtensions = []string{".yml", ".yaml", ".json"}

// readAhead parses the playbooks and lists and parses the roles' files, which is work for a second processor.
func readAhead(loader *playbook.Loader, playbooks, roles []string) (listed map[string][]string) {
	for _, name := range slices.Backward(playbooks) { // the caller starts at the other end
		if path, err := filepath.Abs(name); err == nil {
			loader.ReadAhead(path)
		}
	}
	listed = map[string][]string{}
	for _, role := range roles {
		dir, err := filepath.Abs(role)
		if err != nil {
			continue
		}
		for _, name := range []string{"tasks", "handlers", "vars", "defaults"} {
			folder := filepath.Join(dir, name)
			listed[folder] = filesUnder(folder, dataExtensions...)
			for _, path := range listed[folder] {
				loader.ReadAhead(path)
			}
		}
	}
	return listed
}

func (e *explorer) dataFiles(folder string) []string {
	if paths, known := e.listed[folder]; known {
		return paths
	}
	return filesUnder(folder, dataExtensions...)
}

func (e *explorer) guessInclude(at site, task *playbook.Task) {
	if task.Module == playbook.IncludeTasks {
		folders := at.context.SearchPath(at.play, "tasks")
		e.followFiles(at, task, matches(template.Shape(argument(task, "file")), "tasks", folders))
		return
	}
	folders := []string{filepath.Join(at.play.Dir, "roles")}
	if task.Role != nil {
		folders = append(folders, filepath.Dir(task.Role.Dir))
	}
	if strings.Trim(template.Shape(argument(task, "name", "role")), "*") != "" { // or it would mean every role on this machine
		folders = append(folders, e.run.Config.RolesPath...)
	}
	name, from := argument(task, "name", "role"), argument(task, "tasks_from")
	roles := matches(template.Shape(name), "roles", folders)
	if value.Literal(name) && name != nil {
		roles = []string{value.Text(name)}
	}
	for _, role := range roles {
		target := playbook.RoleTarget{Name: role}
		if from != nil && value.Literal(from) {
			target.TasksFrom = value.Text(from)
		}
		if info, err := os.Stat(role); !filepath.IsAbs(role) || err == nil && info.IsDir() && (e.roles[role].play == nil || target.TasksFrom != "") {
			e.follow(at, task, playbook.Target{Role: target}, false)
		}
	}
}

// followFiles follows those of the paths that hold tasks and that nothing has led to yet.
func (e *explorer) followFiles(at site, task *playbook.Task, paths []string) {
	for _, path := range paths {
		if !e.run.loader.HasRead(path) && holdsTasks(path) {
			e.follow(at, task, playbook.Target{File: path}, false)
		}
	}
}

func holdsTasks(path string) bool {
	if !slices.Contains(dataExtensions, filepath.Ext(path)) {
		return false
	}
	document, err := yamlfile.Load(path, nil)
	if err != nil {
		return strings.Contains(filepath.ToSlash(path), "/tasks/") // so that the mistake is reported
	}
	return document.Kind == yamlfile.List && !slices.ContainsFunc(document.Items, func(item *yamlfile.Node) bool {
		return item.Get("hosts") != nil || item.Get("import_playbook") != nil || item.Get("ansible.builtin.import_playbook") != nil
	})
}

// files lists what the argument v may name. A literal name that is nowhere is noted as missing.
func (e *explorer) files(at site, task *playbook.Task, v any, usual string) (paths []string) {
	if v == nil {
		return nil
	}
	folders := at.context.SearchPath(at.play, usual)
	names, known := e.values(at, task, v)
	for _, name := range names {
		if path, err := playbook.Find(name, folders...); err == nil {
			paths = append(paths, path)
		} else if value.Literal(v) && !filepath.IsAbs(name) {
			e.missing = append(e.missing, diag.At(task.Pos, prefixed(task.Module, err)))
		}
	}
	if !known {
		paths = append(paths, matches(template.Shape(v), usual, folders)...)
	}
	return paths
}

func (e *explorer) includeVars(at site, task *playbook.Task) {
	name := argument(task, "file", "dir")
	switch written := name.(type) {
	case string:
		name = varsFileName(written)
	case *value.Template:
		if written.Decrypt == nil && !written.Native {
			name = value.Trust(varsFileName(written.Source), written.Pos)
		}
	}
	e.readVars(e.files(at, task, name, "vars"))
}

func (e *explorer) readVars(paths []string) {
	for _, root := range paths {
		for _, path := range e.dataFiles(root) {
			if _, err := e.run.loader.Read(path); err != nil {
				e.possible, e.varsUnread = append(e.possible, err), true
			}
		}
	}
}

type templateKey struct {
	path    string
	options TemplateOptions
}

func (e *explorer) templateTask(at site, task *playbook.Task) {
	var options TemplateOptions
	for name, mark := range map[string]*string{
		"variable_start_string": &options.VariableStart, "variable_end_string": &options.VariableEnd,
		"block_start_string": &options.BlockStart, "block_end_string": &options.BlockEnd,
		"comment_start_string": &options.CommentStart, "comment_end_string": &options.CommentEnd,
	} {
		if v := argument(task, name); !value.Literal(v) || args.Into(v, mark) != nil {
			return // the file cannot be read without knowing its delimiters
		}
	}
	source := argument(task, "src")
	at.sure = at.sure && value.Literal(source)
	for _, path := range e.files(at, task, source, "templates") {
		e.template(at, path, options)
	}
}

func (e *explorer) templateLookups(at site, reads []template.FileRead) {
	at.sure = false
	for _, read := range reads {
		for _, path := range matches(read.Name, "templates", at.context.SearchPath(at.play, "templates")) {
			e.template(at, path, TemplateOptions{})
		}
	}
}

func (e *explorer) template(at site, path string, options TemplateOptions) {
	key := templateKey{path, options}
	if problems, read := e.templates[key]; read {
		e.note(at, problems...)
		return
	}
	source, err := e.run.Vault.ReadFile(path)
	if err != nil {
		return // a folder that a computed name matched, or a vault that this run may not need
	}
	if vault.IsEncrypted(source) {
		if source, err = e.run.Vault.ReadFile(path); err != nil {
			e.note(at, err)
			return
		}
	}
	own := template.Usage{Lookups: lookupTable}
	own.AddFile(playbook.DisplayPath(path), string(source), options)
	e.templates[key] = own.Problems
	e.note(at, own.Problems...)
	all := &e.index.Usage
	all.Reads, all.Words, all.Given = append(all.Reads, own.Reads...), append(all.Words, own.Words...), append(all.Given, own.Given...)
	e.templateLookups(at, own.Files)
}

// sweepRoles reads the files of each role that no task has led to. Another playbook may use them.
func (e *explorer) sweepRoles() {
	for swept := map[string]bool{}; len(swept) < len(e.roles); e.guess() {
		for _, dir := range sortedKeys(e.roles) {
			if !swept[dir] {
				swept[dir] = true
				e.sweepRole(dir, e.roles[dir])
			}
		}
	}
}

func (e *explorer) sweepRole(dir string, at site) {
	at.sure = false
	entries, _ := os.ReadDir(dir) // the role has been loaded from it
	for _, entry := range entries {
		switch folder := filepath.Join(dir, entry.Name()); entry.Name() {
		case "tasks", "handlers":
			e.followFiles(at, &playbook.Task{Include: at.context}, e.dataFiles(folder))
		case "vars", "defaults":
			e.readVars([]string{folder})
		case "meta":
			e.readVars(matches("argument_specs.*", "", []string{folder}))
		}
	}
}

// sweepTemplates comes last: a file that a task renders with other delimiters is read already.
func (e *explorer) sweepTemplates() {
	read := map[string]bool{}
	for key := range e.templates {
		read[key.path] = true
	}
	for _, dir := range sortedKeys(e.roles) {
		for _, path := range filesUnder(filepath.Join(dir, "templates"), ".j2") {
			if at := e.roles[dir]; !read[path] {
				e.template(site{play: at.play, context: at.context}, path, TemplateOptions{})
			}
		}
	}
	for _, play := range e.run.plays {
		e.templateLookups(site{play: play, context: &play.Context}, e.index.Files)
	}
}
