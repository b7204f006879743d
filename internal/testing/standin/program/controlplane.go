package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (s *server) startControlPlane(ctx context.Context) error {
	etcd, err := s.etcdEndpoints(ctx)
	if err != nil {
		return err
	}
	s.launch(ctx, true, s.kubernetes("kube-apiserver"), s.withExtra("kube-apiserver-arg", append(s.policyFlags(),
		"--advertise-address="+s.address, "--bind-address="+s.pick("127.0.0.1", "0.0.0.0"), "--secure-port="+s.apiPort(),
		"--anonymous-auth=false", "--allow-privileged=true", "--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction", "--enable-priority-and-fairness=false", "--profiling=false",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range="+strings.Join(s.serviceRanges(), ","),
		"--etcd-servers="+etcd, "--etcd-cafile="+s.tlsPath("etcd/server-ca.crt"),
		"--etcd-certfile="+s.tlsPath("etcd/client.crt"), "--etcd-keyfile="+s.tlsPath("etcd/client.key"),
		"--tls-cert-file="+s.tlsPath("serving-kube-apiserver.crt"), "--tls-private-key-file="+s.tlsPath("serving-kube-apiserver.key"),
		"--client-ca-file="+s.tlsPath("client-ca.crt"), "--requestheader-client-ca-file="+s.tlsPath("request-header-ca.crt"),
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file="+s.tlsPath("service.key"),
		"--service-account-signing-key-file="+s.tlsPath("service.key"))...))
	if err := retry(ctx, "for the API server", func() error { return s.api.call(ctx, http.MethodGet, "/readyz", nil, nil) }); err != nil {
		return err
	}
	s.ready.Store(true)
	common := []string{"--kubeconfig=" + s.path("server", "cred", "admin.kubeconfig"), "--secure-port=0", "--leader-elect-retry-period=4s"}
	if !s.on("disable-controller-manager") {
		s.launch(ctx, false, s.kubernetes("kube-controller-manager"), s.withExtra("kube-controller-manager-arg", slices.Concat(common, []string{
			"--allocate-node-cidrs=true", "--cluster-cidr=" + strings.Join(s.clusterRanges(), ","),
			"--root-ca-file=" + s.tlsPath("server-ca.crt"), "--service-account-private-key-file=" + s.tlsPath("service.key")})...))
	}
	if !s.on("disable-scheduler") {
		s.launch(ctx, false, s.kubernetes("kube-scheduler"), s.withExtra("kube-scheduler-arg", common...))
	}
	return nil
}

// launch keeps a control plane program running. In k3s the programs are part of the service:
// they end with it, and it ends with a vital one. In RKE2 they are static pods, which outlive it.
func (s *server) launch(ctx context.Context, vital bool, program string, args []string) {
	name := filepath.Base(program)
	s.children.Go(func() {
		runtime.LockOSThread() // Pdeathsig follows the thread that started the child
		for {
			err := s.runOnce(ctx, program, args)
			if ctx.Err() != nil {
				return
			}
			err = fmt.Errorf("%s exited: %w: %s", name, err, lastLine(s.logPath(name)))
			if vital && s.isK3s() {
				s.fail(err)
				return
			}
			log.Print(err)
			select {
			case <-ctx.Done():
				return
			case <-time.After(3 * time.Second):
			}
		}
	})
}

func (s *server) logPath(name string) string { return s.path("server", "logs", name+".log") }

func (s *server) runOnce(ctx context.Context, program string, args []string) error {
	name := filepath.Base(program)
	pidFile := "/run/k3s/static-pods/" + name
	if !s.isK3s() {
		if err := followStaticPod(ctx, pidFile, append([]string{program}, args...)); err != nil {
			return err
		}
	}
	if err := save(s.logPath(name), ""); err != nil {
		return err
	}
	output, err := os.OpenFile(s.logPath(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer output.Close()
	child := exec.Command(program, args...)
	// Without NOTIFY_SOCKET, since only the service may report to systemd.
	child.Env, child.Stdout, child.Stderr = []string{"GOGC=200", fileHash(args)}, output, output
	if s.isK3s() {
		child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	}
	if err := child.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	if !s.isK3s() {
		if err := save(pidFile, strconv.Itoa(child.Process.Pid)); err != nil {
			return err
		}
	}
	select {
	case err := <-ended:
		return errors.Join(err, ctx.Err())
	case <-ctx.Done():
	}
	if s.isK3s() {
		// etcd gets a moment to hand over its leadership.
		if name == "etcd" && child.Process.Signal(syscall.SIGTERM) == nil {
			defer time.AfterFunc(3*time.Second, func() { _ = child.Process.Kill() }).Stop()
		} else {
			_ = child.Process.Kill() // it may have ended already
		}
		<-ended
	}
	return ctx.Err()
}

// followStaticPod returns once no earlier copy of a program runs. One with the same command
// line and files is left running; another is ended.
func followStaticPod(ctx context.Context, pidFile string, command []string) error {
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return nil
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return err
	}
	files := fileHash(command[1:])
	for {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // like the next
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))        // empty once it has ended
		running := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		if filepath.Base(running[0]) != filepath.Base(command[0]) {
			return nil
		}
		if !slices.Equal(running, command) || !strings.Contains(string(environment), files) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

func lastLine(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	text := strings.TrimSpace(string(data))
	return text[strings.LastIndex(text, "\n")+1:]
}
