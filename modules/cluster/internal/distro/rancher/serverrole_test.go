package rancher

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
)

var serverRoles = []cluster.ServerRole{cluster.WholeServer, cluster.EtcdOnly, cluster.ControlPlaneOnly}

// serverWith runs with the file that we write for the role.
func serverWith(t *testing.T, name string, role cluster.ServerRole) *host {
	t.Helper()
	var asked desiredSettings
	args{ServerRole: role}.askForServerRole(&asked)
	plan, err := reconcile(hostWith(t, name, nil), asked)
	wantRefusal(t, err, "")
	text, _, err := configText(plan.own.entries)
	wantRefusal(t, err, "")
	return holding(hostWith(t, name, map[string]string{configFile: text}), "ca")
}

func TestAServerGainsAPartAndNeverLosesOne(t *testing.T) {
	for _, has := range serverRoles {
		o := serverWith(t, "s1", has)
		if got := o.settings.serverRole(); got != has {
			t.Errorf("%s is read back as %s", has, got)
		}
		for _, asked := range serverRoles {
			want := "cannot give up a part"
			if asked == has || asked == cluster.WholeServer {
				want = ""
			}
			wantRefusal(t, checkServerRole(o, asked, joinPlan{}, o.settings), want)
		}
	}
}

func TestServerRolesThatMakeNoCluster(t *testing.T) {
	blank := hostWith(t, "s1", nil)
	wantRefusal(t, checkServerRole(blank, cluster.EtcdOnly, joinPlan{bootstraps: true}, blank.settings), "")
	wantRefusal(t, checkServerRole(blank, cluster.ControlPlaneOnly, joinPlan{joins: true}, blank.settings), "")
	wantRefusal(t, checkServerRole(blank, cluster.ControlPlaneOnly, joinPlan{bootstraps: true}, blank.settings), "cannot bootstrap a cluster")
	wantRefusal(t, checkServerRole(blank, cluster.EtcdOnly, joinPlan{}, desire("datastore-endpoint", "postgres://db").settings(k3s)), "outside the servers' etcd")
	wantRefusal(t, args{Role: "agent", ServerRole: cluster.EtcdOnly}.validateServerRole(), "for an agent")
	wantRefusal(t, args{Role: "server", ServerRole: cluster.EtcdOnly, RancherSpec: cluster.RancherSpec{ServerConfig: value.NewDict("disable-etcd", true)}}.validateServerRole(), "which server_role decides")
	wantRefusal(t, args{Role: "server", RancherSpec: cluster.RancherSpec{ServerConfig: value.NewDict("disable-etcd", true)}}.validateServerRole(), "")
}

func TestANewcomerEntersWhereItsNeedIsMet(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 5))
	for range 300 {
		var all peers
		for _, name := range []string{"s1", "s2", "s3", "s4"}[:1+random.IntN(4)] {
			o := serverWith(t, name, serverRoles[random.IntN(3)])
			if random.IntN(3) == 0 {
				o.unit.ActiveState = "inactive"
			}
			all = append(all, asPeer(o))
		}
		for forServer, fits := range map[bool]func(cluster.ServerRole) bool{true: cluster.ServerRole.RunsEtcd, false: cluster.ServerRole.RunsAPI} {
			ideal := func(s peer) bool { return s.host.serving() && fits(s.role()) }
			got := all.joinTarget(forServer)
			if got == nil || slices.ContainsFunc(all, ideal) && !ideal(*got) || len(all.serving()) > 0 && !got.host.serving() {
				t.Fatalf("for a server: %t: got %+v of %+v", forServer, got, all)
			}
		}
		if want := !slices.ContainsFunc(all, func(s peer) bool { return s.role().RunsAPI() }); all.lacksAPI() != want {
			t.Fatalf("lacksAPI is %t for %+v", !want, all)
		}
	}
}
