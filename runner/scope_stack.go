package runner

import (
	"slices"
	"sync/atomic"

	"example.com/runner/internal/value"
)

// sharedVars are variables that other hosts' tasks read without a lock while they change. They are
// kept in dicts that never change, the newest last and each less than half the size of the one
// before, so that setting one variable seldom copies all the others.
type sharedVars struct {
	current atomic.Pointer[[]*value.Dict]
}

// smallLayer is as many variables as are cheaper to copy than to keep apart.
const smallLayer = 16

func (v *sharedVars) layers() []*value.Dict {
	if layers := v.current.Load(); layers != nil {
		return *layers
	}
	return nil
}

func (v *sharedVars) lookup(name string) (any, bool) {
	for _, layer := range slices.Backward(v.layers()) {
		if found, ok := layer.Get(name); ok {
			return found, true
		}
	}
	return nil, false
}

func (v *sharedVars) update(entries *value.Dict) {
	for entries.Len() > 0 {
		old, top := v.current.Load(), entries.Clone()
		var layers []*value.Dict
		if old != nil {
			layers = *old
		}
		for len(layers) > 0 && layers[len(layers)-1].Len() <= max(2*top.Len(), smallLayer) {
			merged := layers[len(layers)-1].Clone()
			merged.Update(top)
			layers, top = layers[:len(layers)-1], merged
		}
		layers = append(slices.Clip(layers), top)
		if v.current.CompareAndSwap(old, &layers) {
			return
		}
	}
}
