package rancher

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/cluster/internal/redact"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// node is one task on one host: what was seen, what was decided, and the changes so far.
type node struct {
	args
	product product
	h       runner.Reader
	servers []string

	host    *host
	machine machine
	peers   peers
	infos   map[string]hostfs.Info
	running versions.Version
	// nodeReport is nil unless the Node had to say what the service started with.
	nodeReport *nodeReport

	self            cluster.NodeIdentity
	binary, dataDir string
	joinPlan        joinPlan
	// joinURL is empty where the present one stays.
	joinURL  string
	version  versions.Version
	asked    desiredSettings
	next     settings
	deferred error
	// restored is set on the first server while a restore has yet to load its snapshot.
	restored backup.Settings

	draft installer.Draft
	// inputs is what the service would start with after the changes.
	inputs      units.Inputs
	unitChanged bool
	result      result
}

type result struct {
	Version string `yaml:"version"`
	// PreviousVersion is empty for a node that is new to its cluster.
	PreviousVersion string   `yaml:"previous_version"`
	DrainNeeded     bool     `yaml:"drain_needed"`
	NodeName        string   `yaml:"node_name"`
	JoinURL         string   `yaml:"join_url"`
	Binary          string   `yaml:"binary"`
	Unit            string   `yaml:"unit"`
	RestartNeeded   bool     `yaml:"restart_needed"`
	RestartReasons  []string `yaml:"restart_reasons"`
}

func plan(ctx context.Context, h runner.Reader, p product, a args) (runner.Plan, error) {
	n := &node{args: a, product: p, h: h}
	if err := n.look(ctx); err != nil {
		return runner.Plan{}, err
	}
	switch a.Only {
	case "registries":
		n.planRegistriesAlone(ctx)
	case "images":
		n.planImagesAlone(ctx)
	default:
		n.planNode(ctx)
	}
	if n.draft.Err != nil {
		return runner.Plan{}, n.draft.Err
	}
	n.result.JoinURL, n.result.Binary, n.result.Unit = n.next.text("server"), n.binary, n.host.unit.Name
	n.result.Version = n.version.Text()
	if previous := cmp.Or(n.running, n.host.onDisk); n.host.established() && !previous.IsZero() {
		n.result.PreviousVersion, n.result.DrainNeeded = previous.String(), n.host.serving() && previous != n.version
	}
	if a.Only != "images" {
		install := cluster.Install{Role: n.Role, Restarts: n.host.serving() && len(n.result.RestartReasons) > 0,
			Upgrades: a.Only == "" && n.result.PreviousVersion != "" && n.result.PreviousVersion != n.result.Version}
		if err := install.RequireSafeguards(h); err != nil {
			return runner.Plan{}, err
		}
	}
	return runner.Plan{Changes: redact.Changes(n.draft.Changes), Values: n.result, Facts: n.identityFacts(), BareFacts: true, Deferred: n.deferred}, nil
}

// look reads this host and the servers.
func (n *node) look(ctx context.Context) (err error) {
	if n.servers = n.Servers; len(n.servers) == 0 {
		n.servers = n.h.Group(cluster.Servers)
	}
	if n.isServer() && !slices.Contains(n.servers, n.h.Name()) {
		n.servers = append(slices.Clone(n.servers), n.h.Name())
	}
	if n.DataDir != "" {
		n.DataDir = path.Clean(n.DataDir)
	}
	n.asked = n.askedFor(n.product)
	n.h.Secret(token(n.ClusterToken).password())
	for _, key := range secretKeys {
		n.h.Secret(n.asked.settings(n.product).text(key))
	}
	if n.host, err = observe(ctx, n.h, n.product, n.Role, n.DataDir); err != nil {
		return err
	}
	if n.dataDir = n.host.dataDir; !n.host.established() && n.DataDir == "" && n.host.settings["data-dir"].source == n.host.ownConfig().name {
		n.dataDir = n.product.traits.DataDir
	}
	type machineOf struct {
		*host
		dataDir string
	}
	if n.machine, err = runner.Recent(ctx, n.h, machineOf{n.host, n.dataDir}, func() (machine, error) { return readMachine(ctx, n.h, n.host, n.dataDir) }); err != nil {
		return err
	}
	n.inputs, n.next = maps.Clone(n.machine.inputs), n.host.settings
	n.binary = cmp.Or(n.host.binary, n.product.prefix(n.host, n.machine)+"/bin/"+n.product.name())
	n.peers = n.survey(ctx)
	n.result.NodeName = n.registeredName()
	n.running, n.nodeReport = n.findRunning(ctx), n.askNodeReport(ctx)
	return ctx.Err()
}

// registeredName is the name that an established node has.
func (n *node) registeredName() string {
	name, err := cluster.NodeName(n.host.settings.text("node-name"), n.machine.hostname)
	// No setting has the suffix of with-node-id, or what systemd makes of a specifier such as %H.
	if issued := certs.RegisteredName(n.host.data.kubeletCert); issued != "" && (err != nil || n.host.settings.text("with-node-id") == "true") {
		return issued
	}
	if err != nil {
		return n.machine.hostname
	}
	return name
}

func (n *node) planNode(ctx context.Context) {
	own, err := n.decide(ctx)
	if n.draft.Failed(err) || n.draft.Failed(n.readOwnFiles(ctx)) {
		return
	}
	n.planEgress(ctx)
	n.planBinary(ctx)
	n.planSecurity(ctx)
	n.planWithPolicies(own)
	n.planRegistries()
	n.planTemplates()
	n.planImages(ctx)
	n.planService()
	if url := n.next.text("server"); n.joinPlan.joins && !n.host.serving() || !n.isServer() && url != n.host.settings.text("server") {
		ca := ""
		if through := n.joinPlan.through; through != nil {
			ca = through.host.data.serverCA
		}
		n.draft.Changes = slices.Insert(n.draft.Changes, 0, joining.Reach(url, ca, n.Wait))
	}
}

func (n *node) planRegistriesAlone(ctx context.Context) {
	if !n.host.established() || n.host.onDisk.IsZero() {
		n.h.Warn("%s is not installed here, so its registries are left alone", n.product.name())
		return
	}
	if n.version = n.host.onDisk; n.host.unit.Running() && !n.running.IsZero() && n.running != n.version {
		n.draft.Refuse("run the whole playbook", "a restart would also move this node from %s to the %s on its disk", n.running, n.version)
	} else if !n.draft.Failed(n.readOwnFiles(ctx)) {
		n.planRegistries()
		n.planService()
	}
}

func (n *node) readOwnFiles(ctx context.Context) error {
	paths := n.ownPaths()
	infos, err := hostfs.Inspect(ctx, n.h, lists.Map(paths, func(file string) hostfs.Query { return hostfs.TextFile(file, "", "").Query() })...)
	n.infos = map[string]hostfs.Info{}
	for i, info := range infos {
		n.infos[paths[i]], err = info, errors.Join(err, checkFormat(paths[i], info.Content))
	}
	return err
}
