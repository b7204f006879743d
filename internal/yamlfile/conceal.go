package yamlfile

import (
	"bytes"
	"os"

	"example.com/runner/internal/vault"
)

// ConcealVars masks the secrets in a file of variables that has not been asked for yet. One that cannot
// be read or decrypted is passed over: that is an error only for what asks for it.
func (r Reader) ConcealVars(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return
	}
	data, err := ReadText(path)
	if err != nil || !bytes.Contains(data, []byte(vault.Header)) {
		return
	}
	r.Warn = nil
	if node, err := r.Parse(path, data); err == nil {
		_, _ = r.Vars(node)
	}
}
