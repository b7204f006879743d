package main

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"slices"
)

// imageStore has a file for each imported image, which holds the digest of its manifest.
const imageStore = "/run/k3s/containerd/images"

// ctr answers "images list" and "images import FILE" as containerd's client does.
func ctr(args []string) error {
	switch args = args[slices.Index(args, "images")+1:]; {
	case len(args) == 2 && args[0] == "import":
		return importImages(args[1])
	case len(args) != 1 || args[0] != "list":
		return fmt.Errorf("the stand-in has no command ctr %q", args)
	}
	fmt.Println("REF TYPE DIGEST")
	files, _ := filepath.Glob(imageStore + "/*") // the pattern is valid
	for _, file := range files {
		name, nameErr := url.PathUnescape(filepath.Base(file))
		digest, err := os.ReadFile(file)
		if err := errors.Join(nameErr, err); err != nil {
			return err
		}
		fmt.Printf("%s manifest %s\n", name, digest)
	}
	return nil
}

// importImages reads the names in an OCI archive.
func importImages(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	archive := tar.NewReader(file)
	for {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("%s has no index.json: %w", name, err)
		} else if header.Name == "index.json" {
			break
		}
	}
	var index struct {
		Manifests []struct {
			Digest      string
			Annotations map[string]string
		}
	}
	err = json.NewDecoder(archive).Decode(&index)
	for _, m := range index.Manifests {
		err = errors.Join(err, save(filepath.Join(imageStore, url.PathEscape(m.Annotations["io.containerd.image.name"])), m.Digest))
	}
	return err
}

// preloadImages imports at the start only, as releases before 2025 do, and only logs a failure.
func (n *node) preloadImages() error {
	archives, _ := filepath.Glob(n.path("agent", "images", "*.tar")) // a bad pattern matches nothing
	for _, archive := range archives {
		if err := importImages(archive); err != nil {
			log.Printf("Failed to import %v", err)
		}
	}
	if n.isK3s() {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	_ = os.Remove(n.path("bin", "ctr")) // the link fails if it stays
	return os.Symlink(self, n.path("bin", "ctr"))
}
