package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type findArgs struct {
	Paths         []string `yaml:"paths" aliases:"path,name" required:"true" doc:"The folders to look in."`
	Patterns      []string `yaml:"patterns" aliases:"pattern" doc:"Shell patterns, one of which a name must match. Default: any name."`
	Excludes      []string `yaml:"excludes" aliases:"exclude" doc:"Patterns that a name must not match."`
	UseRegex      bool     `yaml:"use_regex" doc:"The patterns are regular expressions, matched at the name's start."`
	FileType      string   `yaml:"file_type" default:"file" choices:"file,directory,link,any" doc:"What to look for."`
	Hidden        bool     `yaml:"hidden" doc:"Take names that start with a dot too."`
	Recurse       bool     `yaml:"recurse" doc:"Look in the folders below too."`
	Depth         int      `yaml:"depth" doc:"With recurse, how many levels to look at. Default: all."`
	Follow        bool     `yaml:"follow" doc:"Enter links to folders."`
	Age           string   `yaml:"age" doc:"The least age, such as 2d, in s, m, h, d or w; negative for the greatest."`
	AgeStamp      string   `yaml:"age_stamp" default:"mtime" choices:"mtime,ctime,atime" doc:"The time that age counts from."`
	Size          string   `yaml:"size" doc:"The least size of a file, such as 10m, in b, k, m, g or t; negative for the greatest."`
	Contains      string   `yaml:"contains" doc:"A regular expression that the start of a line in the file must match."`
	ReadWholeFile bool     `yaml:"read_whole_file" doc:"Search for contains anywhere in the file."`
	GetChecksum   bool     `yaml:"get_checksum" doc:"Return each file's checksum."`
	Algorithm     string   `yaml:"checksum_algorithm" aliases:"checksum,checksum_algo" default:"sha1" choices:"md5,sha1,sha224,sha256,sha384,sha512" doc:"The kind of checksum."`
	Limit         int      `yaml:"limit" doc:"The most files to return, in the order of their paths. Default: all."`
}

var (
	ageUnits  = map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
	sizeUnits = map[string]int64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
	quantity  = regexp.MustCompile(`^(-?\d+)([a-z]?)$`)
)

// bound reads a least value, or a greatest one if it is negative.
func bound(name, text string, units map[string]int64) (holds func(int64) bool, err error) {
	if text == "" {
		return func(int64) bool { return true }, nil
	}
	match := quantity.FindStringSubmatch(strings.ToLower(text))
	if match == nil || units[match[2]] == 0 {
		return nil, fmt.Errorf("%s %q is not a whole number with a known unit", name, text)
	}
	n, err := strconv.ParseFloat(match[1], 64)
	n *= float64(units[match[2]])
	return func(have int64) bool { return n >= 0 && float64(have) >= n || n < 0 && float64(have) <= -n }, err
}

// A finder is findArgs, ready to judge files.
type finder struct {
	findArgs
	age, size          func(int64) bool
	patterns, excludes []*pyregex.Regexp
	contains           *pyregex.Regexp
}

func (a findArgs) finder() (finder, error) {
	f := finder{findArgs: a}
	var errs [5]error
	f.age, errs[0] = bound("age", a.Age, ageUnits)
	f.size, errs[1] = bound("size", a.Size, sizeUnits)
	f.patterns, errs[2] = a.compile(a.Patterns)
	f.excludes, errs[3] = a.compile(a.Excludes)
	f.contains, errs[4] = pyregex.Compile(a.Contains, 0)
	return f, cmp.Or(errs[:]...)
}

func (a findArgs) Validate() error {
	_, err := a.finder()
	return err
}

var globPart = regexp.MustCompile(`(?s)\[!?\]?[^\]]*\]|.`)

func (a findArgs) compile(patterns []string) ([]*pyregex.Regexp, error) {
	compiled := make([]*pyregex.Regexp, len(patterns))
	for i, pattern := range patterns {
		if !a.UseRegex {
			pattern = "(?s)" + globPart.ReplaceAllStringFunc(pattern, globToRegex) + `\Z`
		}
		var err error
		if compiled[i], err = pyregex.Compile(pattern, 0); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func globToRegex(part string) string {
	switch {
	case part == "*":
		return ".*"
	case part == "?":
		return "."
	case part[0] != '[' || len(part) < 3 || part == "[!]":
		return pyregex.Escape(part)
	}
	set, negated := strings.CutPrefix(part[1:len(part)-1], "!")
	set = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`, `^`, `\^`).Replace(set)
	if negated {
		set = "^" + set
	}
	return "[" + set + "]"
}

func matchesAny(patterns []*pyregex.Regexp, texts ...string) (bool, error) {
	for _, pattern := range patterns {
		for _, text := range texts {
			if match, err := pattern.Match(text); match != nil || err != nil {
				return match != nil, err
			}
		}
	}
	return false, nil
}

func (f finder) takes(info hostfs.Info, now int64) (bool, error) {
	name := path.Base(info.Path)
	stamp := map[string]int64{"mtime": info.Modified.Unix(), "ctime": info.Changed.Unix(), "atime": info.Accessed.Unix()}[f.AgeStamp]
	if name[0] == '.' && !f.Hidden || f.FileType != "any" && f.FileType != string(info.Kind) ||
		!f.age(max(now-stamp, 0)) || info.Kind == hostfs.Regular && !f.size(info.Size) {
		return false, nil
	}
	named, err := matchesAny(f.patterns, name)
	excluded, excludeErr := matchesAny(f.excludes, name)
	return (named || len(f.patterns) == 0) && !excluded, cmp.Or(err, excludeErr)
}

func (f finder) holds(content string) (bool, error) {
	if f.ReadWholeFile {
		match, err := f.contains.Search(content)
		return match != nil, err
	}
	return matchesAny([]*pyregex.Regexp{f.contains}, slices.Collect(strings.Lines(content))...)
}

// byContent takes more round trips, and only where contains or get_checksum asks for it.
func (f finder) byContent(ctx context.Context, h runner.Reader, infos []hostfs.Info) (kept []hostfs.Info, err error) {
	searching := f.Contains != "" && f.FileType == "file"
	if !searching && !f.GetChecksum || len(infos) == 0 {
		return infos, nil
	}
	if err = f.read(ctx, h, infos, searching); err != nil || !searching {
		return infos, err
	}
	for _, info := range infos {
		if holds, err := f.holds(info.Content); err != nil {
			return nil, err
		} else if holds {
			if !f.GetChecksum {
				info.Digest = ""
			}
			kept = append(kept, info)
		}
	}
	return kept, nil
}

// read gives the files their digests and, if asked, their content. Most are read many at a time.
// What that misses, as when files come and go meanwhile, is read singly.
func (f finder) read(ctx context.Context, h runner.Reader, infos []hostfs.Info, content bool) error {
	hash := hostfs.Algorithm(f.Algorithm)
	var paths []string
	var files []*hostfs.Info
	for i, info := range infos {
		if info.Kind == hostfs.Regular {
			paths, files = append(paths, info.Path), append(files, &infos[i])
		}
	}
	surveyed, err := hostfs.Survey(ctx, h, paths, hash)
	if errors.Is(err, runner.ErrUnreachable) {
		return err
	}
	for i, info := range surveyed {
		files[i].Digest = info.Digest
	}
	query := hostfs.Query{IfReadable: true, Hash: hash}
	if content {
		if err := hostfs.ReadTexts(ctx, h, hash, files); err != nil {
			return err
		}
		query.ReadUpTo = math.MaxInt64
	}
	files = slices.DeleteFunc(files, func(file *hostfs.Info) bool { return file.Digest != "" && file.HasContent == content })
	queries := slices.Repeat([]hostfs.Query{query}, len(files))
	for i, file := range files {
		queries[i].Path = file.Path
	}
	singly, err := hostfs.Inspect(ctx, h, queries...)
	for i, info := range singly {
		files[i].Digest, files[i].Content = info.Digest, info.Content
	}
	return err
}

func planFind(ctx context.Context, h runner.Reader, a findArgs) (runner.Plan, error) {
	f, err := a.finder()
	if err != nil {
		return runner.Plan{}, err
	}
	walk := hostfs.Walk{Folders: a.Paths, Depth: 1, Follow: a.Follow}
	if a.Recurse {
		walk.Depth = a.Depth
	}
	listings, err := walk.List(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	var found []hostfs.Info
	examined, skipped, message := 0, &runner.Dict{}, "All paths examined"
	for _, listing := range listings {
		if !listing.IsFolder {
			listing.Trouble = fmt.Sprintf("'%s' is not a directory", listing.Folder)
		}
		if listing.Trouble != "" {
			h.Warn("not all of %s was examined: %s", listing.Folder, listing.Trouble)
			skipped.Set(listing.Folder, listing.Trouble)
			message = "Not all paths examined, check warnings for details"
		}
		examined += len(listing.Entries)
		for _, info := range listing.Entries {
			if takes, err := f.takes(info, listing.Now.Unix()); err != nil {
				return runner.Plan{}, err
			} else if takes {
				found = append(found, info)
			}
		}
	}
	if found, err = f.byContent(ctx, h, found); a.Limit > 0 {
		found = found[:min(a.Limit, len(found))]
	}
	files := make([]any, len(found))
	for i, info := range found {
		file := statValues(info)
		for _, unread := range []string{"readable", "writeable", "executable", "device_type"} {
			file.Delete(unread)
		}
		files[i] = file
	}
	return runner.Plan{Values: value.NewDict("files", files, "matched", len(files), "examined", examined, "skipped_paths", skipped, "msg", message)}, err
}
