package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// Undefined reports each variable that nothing defines, once for each file that reads it. One that
// any template tests or gives a default is meant to be optional. Facts are only known on a host.
func (x *Index) Undefined() (findings []error) {
	var optional names
	optional.add(x.Given...)
	for _, read := range x.Reads {
		if read.Optional {
			optional.add(read.Name)
		}
	}
	reported, typo := map[[2]string]bool{}, diag.Typos(x.defined.list())
	for _, read := range x.Reads {
		key := [2]string{read.Name, read.Pos.File}
		if x.defined.has(read.Name) || optional.has(read.Name) || strings.HasPrefix(read.Name, "ansible_") || reported[key] {
			continue
		}
		reported[key] = true
		err := diag.Errorf(read.Pos, "the variable %q is defined nowhere", read.Name)
		if meant := typo(read.Name); meant != "" {
			findings = append(findings, diag.Hint(err, "did you mean %q?", meant))
		} else {
			findings = append(findings, diag.Hint(err, "set it in the inventory or with -e, or give it a default"))
		}
	}
	return findings
}

// Defines reports whether a file or the inventory sets the variable.
func (x *Index) Defines(name string) bool { return x.defined.has(name) }

// Expects reports whether a file asks if the variable is defined, as it does of one that is given with -e.
func (x *Index) Expects(name, file string) bool {
	for _, read := range x.Reads {
		if read.Optional && read.Name == name && read.Pos.File == file {
			return true
		}
	}
	return false
}

// Misspelt reports each setting that nothing reads, if a name close to it is read.
// alsoRead is what is read outside the indexed files.
func (x *Index) Misspelt(alsoRead []string) (findings []error) {
	read := slices.Clone(alsoRead)
	for _, r := range x.Reads {
		read = append(read, r.Name)
	}
	for _, miss := range x.NearMisses(read) {
		findings = append(findings, miss.Finding())
	}
	return findings
}

// NearMiss is a setting of a variable that nothing reads, and the name that it is one slip from.
type NearMiss struct {
	Name, Meant string
	Pos         diag.Pos
}

// Finding says so.
func (m NearMiss) Finding() error {
	return diag.Hint(diag.Errorf(m.Pos, "nothing reads the variable %q", m.Name), "did you mean %q?", m.Meant)
}

// NearMisses lists the settings that no indexed file reads, and that are close to a known name.
func (x *Index) NearMisses(known []string) (misses []NearMiss) {
	var meant, read, mentioned names
	meant.add(known...)
	mentioned.add(x.Words...)
	for _, r := range x.Reads {
		read.add(r.Name)
	}
	typo, meantBy := diag.Typos(meant.list()), map[string]string{}
	for _, v := range x.settings {
		if meant.has(v.name) || read.has(v.name) || mentioned.exact[v.name] {
			continue
		}
		if _, asked := meantBy[v.name]; !asked {
			meantBy[v.name] = typo(v.name)
		}
		if meantBy[v.name] != "" {
			misses = append(misses, NearMiss{v.name, meantBy[v.name], v.pos})
		}
	}
	return misses
}

// Unhandled reports what is notified and has no handler in any file.
func (x *Index) Unhandled() (findings []error) {
	for _, node := range x.notified {
		topic, literal := node.Scalar.(string)
		_, withoutRole, _ := strings.Cut(topic, " : ")
		if literal && !x.handlers.has(topic) && (withoutRole == "" || !x.handlers.has(withoutRole)) {
			err := diag.Hint(diag.Errorf(node.Pos, "no handler is named or listens to %q", topic), "define it under \"handlers:\"")
			findings = append(findings, diag.Suggest(err, topic, x.handlers.list()))
		}
	}
	return findings
}

// LostZeros reports the versions, such as 1.20, that are read as a number and lose a digit.
func (x *Index) LostZeros() []error { return x.lostZeros }

var (
	versionName = regexp.MustCompile(`(?i)(version|release|(^|_)(tag|channel|minor))s?($|_)`)
	endsInZero  = regexp.MustCompile(`^\d+\.\d+0\b`)
)

func (x *Index) findLostZeros(name string, node *yamlfile.Node) {
	if node == nil {
		return
	}
	for _, pair := range node.Pairs {
		x.findLostZeros(pair.Name(), pair.Value)
	}
	for _, item := range node.Items {
		x.findLostZeros(name, item)
	}
	number, isNumber := node.Scalar.(float64)
	if !isNumber || !versionName.MatchString(name) {
		return
	}
	if written := endsInZero.FindString(node.Text); written != "" {
		err := fmt.Errorf("%s: %s is read as the number %s", name, written, value.Text(number))
		x.lostZeros = append(x.lostZeros, diag.Hint(diag.At(node.Pos, err), "quote it: \"%s\"", written))
	}
}
