package manifests

import (
	"fmt"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Kustomize keeps its schema in globals.
var kustomizing sync.Mutex

// Kustomize builds the kustomization in a folder of the operator's machine. Plugins are off.
func Kustomize(folder string) ([]*Object, error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return nil, fmt.Errorf("kustomization %s: %w", folder, err)
	}
	return From(built.Resources()...)
}
