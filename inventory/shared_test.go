package inventory

import (
	"testing"

	"example.com/runner/internal/value"
)

func TestHostsInTheSameGroupsShareTheirVariables(t *testing.T) {
	inv := newInventory()
	if err := inv.readFile("hosts.ini", []byte("[web]\na\nb x=own\n[db]\nc\n[web:vars]\nx=web\n[db:vars]\nx=db\nansible_group_priority=2\n")); err != nil {
		t.Fatal(err)
	}
	xs := func() (all string) {
		for _, host := range []string{"a", "b", "c"} {
			x, _ := inv.Vars(host).Get("x")
			all += value.Text(x) + " "
		}
		return all
	}
	if inv.HostVars("a").OfGroups != inv.HostVars("b").OfGroups || xs() != "web own db " {
		t.Errorf("got %s", xs())
	}
	if _, err := inv.AddHost("a", []string{"db"}, nil); err != nil || xs() != "db own db " {
		t.Errorf("after a joins db: got %s, %v", xs(), err)
	}
}
