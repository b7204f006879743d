package files

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestFindReadsFilesWhileOthersGo(t *testing.T) {
	for _, meanwhile := range []string{":", "rm -f w/a"} {
		p := playtest.Local(t, Modules()...)
		shell := localShell(t, p.Dir)
		texts := map[string]string{"w/a": "other\n", "w/b\n\\": "first\nwanted\n", "w/c": "", "w/d": strings.Repeat("wanted\n", 50000)}
		for name, text := range texts {
			p.Write(name, text)
		}
		p.Write("bin/sha1sum", fmt.Sprintf("#!/bin/sh\n%s\nexec %s \"$@\"", meanwhile, strings.TrimSpace(shell("command -v sha1sum"))))
		shell("chmod +x bin/sha1sum")
		task := "- find: {paths: w, contains: wanted, get_checksum: true}\n  environment: {PATH: " + p.Dir + "/bin}"
		found, _ := p.Run(playtest.Tasks(task)).WantUnchanged().Value("files").([]any)
		if len(found) != 2 {
			t.Fatalf("%s: found %v", meanwhile, found)
		}
		for i, name := range []string{"w/b\n\\", "w/d"} {
			if got, _ := found[i].(*runner.Dict).Get("checksum"); got != hostfs.SHA1.Sum(texts[name]) {
				t.Errorf("%s: %q has the checksum %v", meanwhile, name, got)
			}
		}
	}
}
