package main

import (
	"os"
	"strings"
)

// withExtra adds a component's own flags, which come last and so win.
func (s *server) withExtra(key string, args ...string) []string {
	for _, arg := range s.config[key] {
		args = append(args, "--"+strings.TrimLeft(arg, "-"))
	}
	return args
}

// policyFlags name the API server's files: its encryption keys, and those of two keys of RKE2's own.
func (s *server) policyFlags() (args []string) {
	if s.encrypts() {
		args = append(args, "--encryption-provider-config="+s.encryptionPath())
	}
	if file := s.text("audit-policy-file", ""); file != "" {
		args = append(args, "--audit-policy-file="+file, "--audit-log-path="+s.logPath("audit"))
	}
	if file := s.text("pod-security-admission-config-file", ""); file != "" {
		args = append(args, "--admission-control-config-file="+file)
	}
	return args
}

// fileHash is in a static pod's environment, as in RKE2: a start of the service replaces the pod
// if a file that its flags name has changed.
func fileHash(args []string) string {
	var contents []byte
	for _, arg := range args {
		if flag, file, _ := strings.Cut(arg, "="); strings.HasPrefix(file, "/") && flag != "--audit-log-path" {
			content, _ := os.ReadFile(file) // a folder adds nothing
			contents = append(contents, content...)
		}
	}
	return "FILE_HASH=" + hash(string(contents))
}
