// Command program stands in for k3s and RKE2 on lab hosts. It keeps their documented contract
// over a real etcd, API server, controller manager and scheduler, and simulates the kubelet.
// No container ever runs.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"example.com/runner/internal/testing/standin/release"
)

type product struct{ release.Stamp }

func (p product) isK3s() bool       { return p.Product == "k3s" }
func (p product) configDir() string { return "/etc/rancher/" + p.Product }
func (p product) kubeconfig() string {
	return filepath.Join(p.configDir(), p.Product+".yaml")
}

// pick returns the value that holds for this product.
func (p product) pick(k3s, rke2 string) string {
	if p.isK3s() {
		return k3s
	}
	return rke2
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatalf("level=fatal msg=%q", err.Error())
	}
}

func run() error {
	stamp, err := release.Own()
	if err != nil {
		return err
	}
	p, args := product{stamp}, os.Args[1:]
	if name := filepath.Base(os.Args[0]); name == "kubectl" || name == "crictl" || name == "ctr" {
		args = append([]string{name}, args...)
	}
	if len(args) == 0 {
		return errors.New("no command given")
	}
	switch command := args[0]; {
	case command == "--version" || command == "-v":
		fmt.Printf("%s version %s (stand-in)\ngo version %s\n", p.Product, p.Version, runtime.Version())
		return nil
	case command == "kubectl" && p.isK3s():
		env := os.Environ()
		if os.Getenv("KUBECONFIG") == "" {
			env = append(env, "KUBECONFIG="+p.kubeconfig())
		}
		return syscall.Exec(filepath.Join(p.KubernetesBin, "kubectl"), args, env)
	case command == "ctr":
		return ctr(args[1:])
	case command == "etcd-snapshot":
		return etcdSnapshot(p, args[1:])
	case command == "secrets-encrypt":
		return secretsEncrypt(p, args[1:])
	case command == "certificate":
		return certificate(p, args[1:])
	case command == "server" || command == "agent":
		return serve(p, command, args[1:])
	default:
		return fmt.Errorf("the stand-in has no command %q", command)
	}
}

func serve(p product, role string, flags []string) error {
	settings, err := loadConfig(p, role, flags, os.Getenv)
	if err != nil {
		return err
	}
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	log.Printf("Starting %s %s (stand-in)", p.Product, p.Version)
	n, err := newNode(p, settings, fail)
	if err != nil {
		return err
	}
	if role == "server" && settings.on("cluster-reset") {
		err = resetCluster(ctx, n)
	} else if role == "server" {
		err = runServer(ctx, n)
	} else {
		err = runAgent(ctx, n)
	}
	if signalled.Err() != nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func notifyReady() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1\n"))
	return err
}

// retry has no deadline, as the real programs have none.
func retry(ctx context.Context, what string, try func() error) error {
	var logged string
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		if err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			log.Printf("Waiting %s: %v", what, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
