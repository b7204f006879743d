package apiserver

import (
	"fmt"
	"testing"

	"example.com/runner/runner/playtest"
)

// Project is a project whose plays reach the API server, and can be held to what they write there.
type Project struct {
	*playtest.Project
	t      testing.TB
	server *Server
}

// Project gives the test its own cache of downloads.
func (s *Server) Project(t testing.TB, project *playtest.Project) *Project {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return &Project{project, t, s}
}

func (p *Project) withoutWrites(run func(string) playtest.Outcome, play string) playtest.Outcome {
	p.t.Helper()
	audit := p.server.Audit(p.t)
	outcome := run(play)
	audit.WantNoWrites(p.t)
	return outcome
}

// Refuses requires that a real run fails with each text, without having tried a write.
func (p *Project) Refuses(play string, texts ...string) playtest.Outcome {
	p.t.Helper()
	return p.withoutWrites(p.Run, play).WantFailed(texts...)
}

// LeavesAlone requires that a real run changes nothing, and tries no write.
func (p *Project) LeavesAlone(play string, texts ...string) {
	p.t.Helper()
	p.withoutWrites(p.Run, play).WantUnchanged(texts...)
}

// ChangesOnce is Converge, and also requires that neither check mode nor the second run tries a write.
func (p *Project) ChangesOnce(play string, texts ...string) playtest.Outcome {
	p.t.Helper()
	p.withoutWrites(p.Check, play).WantChanged(texts...)
	first := p.Run(play).WantChanged(texts...)
	p.LeavesAlone(play)
	return first
}

// Want compares two values as they print.
func (p *Project) Want(what string, got, want any) {
	p.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
