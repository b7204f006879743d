// Command layout fills an artifact_source folder with stand-in releases, for use outside a test.
package main

import (
	"context"
	"log"
	"os"

	"example.com/runner/testdata/standin"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatalf("usage: layout FOLDER RELEASE..., with releases such as %s or %s", standin.K3s, standin.RKE2)
	}
	if err := standin.LayOut(context.Background(), os.Args[1], os.Args[2:]...); err != nil {
		log.Fatal(err)
	}
}
