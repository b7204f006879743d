package prepare

import (
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// host is what a module has read of it. Its methods gather reads, which then share one round trip.
type host struct {
	batch.Reads
	says       batch.Answers
	files      files
	units      map[string]units.State
	packages   packages.Database
	modules    map[string]kernel.ModuleState
	parameters map[string]kernel.Value
	kubernetes cluster.Installations
}

// newHost asks for root first, because without root much that exists looks absent.
func newHost() *host {
	h := &host{says: batch.Answers{}, files: files{}, units: map[string]units.State{}}
	h.ask(hostcmd.NeedRoot)
	return h
}

// ask runs a script that prints lines of a key, a space and a value.
func (h *host) ask(script string, args ...string) {
	h.Answers(h.says, runner.Command{Script: script, Args: args})
}

func (h *host) inspect(query hostfs.Query) {
	h.Add(query.Command(), func(result runner.Result) (err error) {
		h.files[query.Path], err = query.Parse(result)
		return err
	})
}

// readFiles follows links.
func (h *host) readFiles(paths ...string) {
	for _, path := range paths {
		h.inspect(hostfs.ReadToEdit(path))
	}
}

// files has what was found at each path that was asked for.
type files map[string]hostfs.Info

func (f files) at(path string) hostfs.Info {
	if info, read := f[path]; read {
		return info
	}
	return hostfs.Info{Path: path, Kind: hostfs.Missing}
}
