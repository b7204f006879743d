package main

import (
	"testing"

	"example.com/runner/runner/playtest"
)

func TestMotdConverges(t *testing.T) {
	p := playtest.Local(t, motd)
	p.Converge(playtest.Tasks(`- motd: {text: Welcome, path: "{{ playbook_dir }}/motd"}`))
	if got := p.Read("motd"); got != "Welcome\n" {
		t.Errorf("the file holds %q", got)
	}
}
