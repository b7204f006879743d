// Command layout fills an artifact_source folder with stand-in releases, for use outside a test.
// It prints the inventory variables that install the first of them.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/runner/internal/testing/standin"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatalf("usage: layout FOLDER RELEASE..., with releases such as %s or %s", standin.K3s, standin.RKE2)
	}
	if err := standin.LayOut(context.Background(), os.Args[1], os.Args[2:]...); err != nil {
		log.Fatal(err)
	}
	dir, err := filepath.Abs(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(standin.Vars(dir, os.Args[2]))
}
