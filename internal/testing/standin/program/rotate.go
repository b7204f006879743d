package main

import (
	"context"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// keepOrIssue is issue, unless the certificate saved at base has the names and more than 120 days left.
func (ca keyPair) keepOrIssue(base, user, group string, names ...string) (keyPair, error) {
	// One that cannot be read does not parse.
	cert, _ := os.ReadFile(base + ".crt")
	key, _ := os.ReadFile(base + ".key")
	saved := keyPair{string(cert), string(key)}
	if parsed, err := saved.certificate(); err == nil {
		_, err := parsed.Leaf.Verify(x509.VerifyOptions{Roots: pool(ca.Cert), CurrentTime: time.Now().AddDate(0, 0, 120)})
		if err == nil && !slices.ContainsFunc(names, func(name string) bool { return parsed.Leaf.VerifyHostname(name) != nil }) {
			return saved, nil
		}
	}
	return ca.issue(user, group, names...)
}

const recreateMarker = "/server/force-restart"

// certificate has the command rotate, which only moves the certificates away. The next start issues new ones.
func certificate(p product, args []string) error {
	settings, err := loadConfig(p, "server", nil, os.Getenv)
	if err != nil {
		return err
	}
	flags := flag.NewFlagSet("certificate", flag.ContinueOnError)
	dataDir := flags.String("data-dir", settings.text("data-dir", "/var/lib/rancher/"+p.Product), "")
	if len(args) == 0 || args[0] != "rotate" {
		return fmt.Errorf("the stand-in has no command certificate %q", args)
	} else if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	aside := fmt.Sprintf("%s/server/tls-%d", *dataDir, time.Now().Unix())
	if err := os.MkdirAll(aside+"/etcd", 0o700); err != nil {
		return err
	}
	for _, name := range []string{"serving-kube-apiserver", "client-admin", "etcd/client"} {
		for _, file := range []string{name + ".crt", name + ".key"} {
			if err := os.Rename(*dataDir+"/server/tls/"+file, aside+"/"+file); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
	}
	log.Printf("Successfully backed up certificates to %s, please restart %s server or agent to rotate certificates", aside, p.Product)
	if p.isK3s() {
		return nil
	}
	return save(*dataDir+recreateMarker, "")
}

// recreatePods ends RKE2's static pods after a rotation, so that they start with the new certificates.
func (s *server) recreatePods(context.Context) error {
	if !exists(s.dataDir + recreateMarker) {
		return nil
	}
	files, _ := filepath.Glob("/run/k3s/static-pods/*") // the pattern is valid
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		pid, err := strconv.Atoi(string(text))
		if err != nil {
			return err
		}
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); filepath.Base(program) == filepath.Base(file) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
		}
	}
	return os.Remove(s.dataDir + recreateMarker)
}
