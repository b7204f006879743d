package rancher

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAUnitsVariablesReachTheResetAsText(t *testing.T) {
	random, folder := rand.New(rand.NewPCG(6, 1)), t.TempDir()
	pieces := []string{"a", "=", "a b", "$HOME", "$(touch ran)", "`touch ran`", ";", "*", "#", "http://proxy.invalid:3128"}
	file, want := "# NO=1\n\nnothing\n1ST=1\nexport NO=1\nK3S_URL=https://old.invalid\nRKE2_TOKEN=old\n", []string{"RKE2_TOKEN=archived"}
	for i := range 200 {
		text := ""
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		quote := []string{"", `"`, "'"}[random.IntN(3)]
		file, want = file+fmt.Sprintf("\nV%d=%s%s%[2]s", i, quote, text), append(want, fmt.Sprintf("V%d=%s", i, text))
	}
	if err := os.WriteFile(folder+"/env", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("sh", "-c", environmentFunction+"export_files missing ./env && env -u PWD -u SHLVL -u _")
	command.Dir, command.Env = folder, []string{"RKE2_TOKEN=archived"}
	output, err := command.CombinedOutput()
	got := strings.Split(strings.TrimSpace(string(output)), "\n")
	slices.Sort(got)
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
