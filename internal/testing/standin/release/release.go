// Package release lets one build of the stand-in play any release: a stamp appended to the
// executable says which.
package release

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
)

const (
	marker   = "\nstand-in release: "
	maxStamp = 1024
)

// Stamp says what a copy of the stand-in plays.
type Stamp struct {
	Product string // k3s or rke2
	Version string
	Arch    string // what it claims to be built for; it runs where it was built
	// KubernetesBin and Etcd are where a host finds the real control plane.
	KubernetesBin, Etcd string
}

// Append returns a stamped copy of program.
func Append(program []byte, stamp Stamp) ([]byte, error) {
	text, err := json.Marshal(stamp)
	return bytes.Join([][]byte{program, []byte(marker), text}, nil), err
}

// Own reads the running program's stamp.
func Own() (Stamp, error) {
	var stamp Stamp
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return stamp, err
	}
	defer self.Close()
	if _, err := self.Seek(-maxStamp, io.SeekEnd); err != nil {
		return stamp, err
	}
	tail, err := io.ReadAll(self)
	if err != nil {
		return stamp, err
	}
	_, text, found := bytes.Cut(tail, []byte(marker))
	if !found {
		return stamp, errors.New("this stand-in has no release stamp")
	}
	return stamp, json.Unmarshal(text, &stamp)
}
