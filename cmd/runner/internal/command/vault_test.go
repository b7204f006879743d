//go:build unix

package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestVaultPromptsShowNothingThatIsTyped(t *testing.T) {
	s := start(t, "", nil, "vault", "encrypt_string", "--name", "token")
	s.answer("New vault password:", "hunter2\r")
	s.answer("The same again:", "hunter2\r")
	s.answer("Text to encrypt:", "hunter3\r")
	_, value, _ := strings.Cut(strings.ReplaceAll(s.wait(0), "\r", ""), "token: ")
	if strings.Contains(s.text(), "hunter") {
		t.Errorf("got %q", s.text())
	}
	vars := filepath.Join(t.TempDir(), "vars.yaml")
	if err := os.WriteFile(vars, []byte("token: "+value), 0o600); err != nil {
		t.Fatal(err)
	}
	s = start(t, "{assert: {that: token == 'hunter3'}}", nil, "play", "p.yaml", "-J", "-e", "@"+vars)
	s.answer("Vault password:", "hunter2\r")
	s.wait(0)

	s = start(t, "", nil, "vault", "encrypt", "p.yaml")
	s.answer("New vault password:", "one\r")
	s.answer("The same again:", "two\r")
	s.wait(4)
}

// The conformance case "vault" holds the same proof as a recording.
func TestVaultsAreInterchangeableWithAnsibleVault(t *testing.T) {
	oracle := os.Getenv("RUNNER_ORACLE")
	if oracle == "" {
		t.Skip("RUNNER_ORACLE is not set")
	}
	const script = `set -e
echo 'pä ss' >pw; head -c 5000 /dev/urandom >data; : >empty
for id in pw prod@pw; do for file in data empty; do
	runner vault encrypt $file --vault-id $id --output ours; "$0" decrypt ours --vault-id $id; cmp ours $file
	"$0" encrypt $file --vault-id $id --output theirs; runner vault decrypt theirs --vault-id $id; cmp theirs $file
done; done
runner vault encrypt_string --vault-id prod@pw -n token 'é "x"' >vars.yaml
echo '[{hosts: localhost, gather_facts: false, tasks: [{copy: {content: "{{ token }}", dest: read}}]}]' >p.yaml
"$1" p.yaml -e @vars.yaml --vault-id pw; test "$(cat read)" = 'é "x"'`
	both := exec.CommandContext(t.Context(), "sh", "-c", script, filepath.Join(filepath.Dir(oracle), "ansible-vault"), oracle)
	both.Dir = t.TempDir()
	if output, err := both.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
