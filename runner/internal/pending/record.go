// Package pending keeps, on a host, the handlers that are owed to it, so that a run that fails or
// is killed cannot lose a restart.
package pending

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
)

const formatVersion = 2

var fileName = regexp.MustCompile(`^[0-9a-f]{24}\.json$`)

// Record says that a handler is owed to an inventory host. Anyone on the machine can read it, so it
// holds digests in place of values.
type Record struct {
	// Key is what Key gives for the three names below, which have their secrets masked.
	Key     string `json:"key"`
	Host    string `json:"host"`
	Role    string `json:"role,omitempty"`
	Handler string `json:"handler"`
	Use
	// Run is the id of the run that wrote it.
	Run string `json:"run"`
	// Idle says that the handler's condition was already false, whatever the tasks would find.
	Idle bool `json:"idle,omitempty"`
	// Register is the notifying task's result, if the handler reads it. Item is a digest of its loop item.
	Register string `json:"register,omitempty"`
	Item     string `json:"item,omitempty"`
}

// Use tells apart the places that define handlers of one name. A format 1 record has none.
type Use struct {
	// Play is a digest of the playbook's name and the play's.
	Play string `json:"play"`
	// Params is a digest of the role's and include's parameters that the handler reads.
	Params string `json:"params"`
	// Body is a digest of the handler's text and the play's variables that it reads.
	Body string `json:"body"`
}

// PaidBy reports whether the handler, as other uses it, does what is owed. It may have been edited
// where it stands, or stand unchanged in another play.
func (u Use) PaidBy(other Use) bool {
	return u == Use{} || u.Params == other.Params && (u.Play == other.Play || u.Body == other.Body)
}

// Key identifies a handler for a host.
func Key(host, role, handler string) string { return Digest(host, role, handler) }

// Digest stands for texts that must be recognised and must not be stored.
func Digest(texts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))
}

type stored struct {
	Version int `json:"version"`
	Record
}

func (r Record) encode() (name, line string) {
	text, _ := json.Marshal(stored{formatVersion, r}) // strings cannot fail
	return fmt.Sprintf("%.12x.json", sha256.Sum256(text)), string(text)
}

// decode gives the zero Record for a line of an unknown format.
func decode(line string) Record {
	var s stored
	switch err := json.Unmarshal([]byte(line), &s); {
	case err == nil && s.Version == 1:
		return Record{Key: Key(s.Host, s.Role, s.Handler), Host: s.Host, Role: s.Role, Handler: s.Handler}
	case err == nil && s.Version == formatVersion:
		return s.Record
	}
	return Record{}
}
