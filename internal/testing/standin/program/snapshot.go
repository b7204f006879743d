package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// etcdSnapshot has the commands save, ls and delete. Like the real ones, they need a running server.
func etcdSnapshot(p product, args []string) error {
	settings, err := loadConfig(p, "server", nil, os.Getenv)
	if err != nil {
		return err
	}
	flags := flag.NewFlagSet("etcd-snapshot", flag.ContinueOnError)
	name, dataDir := flags.String("name", "on-demand", ""), flags.String("data-dir", settings.text("data-dir", "/var/lib/rancher/"+p.Product), "")
	flags.Bool("etcd-s3", false, "") // there is no bucket
	if len(args) == 0 || args[0] != "save" && args[0] != "ls" && args[0] != "delete" {
		return fmt.Errorf("the stand-in has no command etcd-snapshot %q", args)
	} else if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if !exists(*dataDir + "/server/db/etcd") {
		return errors.New("etcd datastore disabled")
	}
	var pem [3][]byte
	for i, file := range []string{"server-ca.crt", "client.crt", "client.key"} {
		if pem[i], err = os.ReadFile(*dataDir + "/server/tls/etcd/" + file); err != nil {
			return err
		}
	}
	ctx, etcd := context.Background(), newClient(etcdGateway, string(pem[0]), keyPair{Cert: string(pem[1]), Key: string(pem[2])})
	if err := etcd.call(ctx, http.MethodPost, "/v3/maintenance/status", object{}, nil); err != nil {
		return err
	}
	folder := settings.text("etcd-snapshot-dir", *dataDir+"/server/db/snapshots")
	if args[0] == "ls" {
		return listSnapshots(folder)
	}
	if args[0] == "delete" {
		return deleteSnapshots(folder, flags.Args())
	}
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	return saveSnapshot(ctx, etcd, filepath.Join(folder, fmt.Sprintf("%s-%s-%d", *name, settings.text("node-name", hostname), time.Now().Unix())))
}

func deleteSnapshots(folder string, names []string) error {
	if len(names) == 0 {
		return errors.New("no snapshots given for removal")
	}
	for _, name := range names {
		if err := os.Remove(filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

func listSnapshots(folder string) error {
	files, _ := filepath.Glob(folder + "/*[0-9]") // the pattern is valid
	fmt.Println("Name Location Size Created")
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		fmt.Println(info.Name(), "file://"+file, info.Size(), info.ModTime().UTC().Format(time.RFC3339))
	}
	return nil
}

func saveSnapshot(ctx context.Context, etcd *client, file string) error {
	stream, err := etcd.open(ctx, http.MethodPost, "/v3/maintenance/snapshot", object{})
	if err != nil {
		return err
	}
	defer stream.Close()
	var content []byte
	for decoder := json.NewDecoder(stream); ; {
		var piece struct{ Result struct{ Blob []byte } }
		if err := decoder.Decode(&piece); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		content = append(content, piece.Result.Blob...)
	}
	if err := save(file, string(content)); err != nil {
		return err
	}
	log.Printf("Snapshot %s saved.", filepath.Base(file))
	return nil
}
