package rancher

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	encryptionKey  = "secrets-encryption"
	apiServerKey   = "kube-apiserver-arg"
	encryptionFlag = "encryption-provider-config"
	inTheArchive   = "the archive"
	// Not our marker: like an adopted server's, this file is the user's, and ours goes beside it.
	restoredHeading = "# From the backup that this server was restored from. The inventory did not set these.\n"
)

// clusterWideKeys hold for a whole cluster, and name no file.
var clusterWideKeys = slices.Concat(equalKeys, []string{"tls-san", "service-node-port-range", "servicelb-namespace",
	"ingress-controller", "enable-servicelb", "system-default-registry"})

// fixedKeys are those that a cluster's data depends on.
func (p product) fixedKeys() []string {
	keys := []string{"cluster-cidr", "service-cidr", "cluster-domain", p.cniKey}
	if p.choosesStore {
		keys = append(keys, encryptionKey)
	}
	return keys
}

// foreignConfigs are the configuration files that are not ours.
func (o *host) foreignConfigs() []source {
	own := o.ownConfig().name
	return slices.DeleteFunc(slices.Clone(o.configs), func(s source) bool { return s.name == own })
}

func archivedSource(archived backup.Settings) source {
	s := source{name: inTheArchive}
	for _, key := range slices.Sorted(maps.Keys(archived)) {
		s.entries = append(s.entries, entry{key: key, values: archived[key]})
	}
	return s
}

// An archive of format 1 has no settings: an installed server's own stand in for them,
// and otherwise the snapshot shows whether Secrets are encrypted.
func (o *host) restorer(r cluster.RestoreRequest) restorer {
	if r.Settings == nil && r.Installed {
		o.describe(&r.Manifest)
	} else if r.Settings == nil && o.product.choosesStore {
		r.Settings = backup.Settings{encryptionKey: {fmt.Sprint(r.Traces.EncryptsSecrets)}}
	}
	return restorer{r, o}
}

// missing are the adopted settings that neither the inventory nor the host will give.
func (r restorer) missing() source {
	missing := archivedSource(r.AdoptedSettings)
	if r.Installed {
		return source{}
	}
	missing.entries = slices.DeleteFunc(missing.entries, func(e entry) bool {
		if e.key == apiServerKey {
			return lastArg(r.host.settings.items(e.key), encryptionFlag) != ""
		}
		return r.host.settings[e.key].source != "" || e.key == "agent-token" && r.host.settings.text("agent-token-file") != ""
	})
	for i, e := range missing.entries {
		missing.entries[i].appends = e.key == apiServerKey
	}
	return missing
}

// checkSettings refuses a server, or arguments of k3s_install or rke2_install, that would run the data with other settings than it was made with.
// Without arguments it judges the server alone.
func (r restorer) checkSettings(a *args) error {
	o, archived := r.host, merge(nil, archivedSource(r.Settings))
	has := o.settings
	if !r.Installed {
		has = o.settingsWith(o.foreignConfigs())
	}
	var findings []error
	for _, key := range o.product.fixedKeys() {
		if _, known := archived[key]; known && (r.Installed || has[key].source != "") && !o.product.agree(key, has, archived) {
			err := fmt.Errorf("%s is %s %s, and %s in the archive", key, has.shown(key), has.origin(key), archived.shown(key))
			findings = append(findings, runner.Hint(err, "use a backup from after that change, or give the server the archive's value"))
		}
	}
	if a == nil || len(findings) > 0 {
		return errors.Join(findings...)
	}
	asked := a.askedFor(o.product)
	next := o.settingsWith(o.foreignConfigs())
	maps.Copy(next, merge(nil, r.missing(), source{"the inventory", asked}))
	return checkRestored(o.product, *a, asked.settings(o.product), next, r.Settings)
}

// agree lets k3s's flannel change its backend, which it can.
func (p product) agree(key string, a, b settings) bool {
	if key == p.cniKey && !p.packaged {
		return (a.text(key) == "none") == (b.text(key) == "none")
	}
	return meaning(key, a.text(key)) == meaning(key, b.text(key))
}

// checkRestored holds the inventory to what it could ask of the archive's server. What the archive does not tell is taken as asked.
func checkRestored(p product, a args, asked, next settings, archived backup.Settings) error {
	was := &host{product: p, settings: maps.Clone(next), data: nodeData{etcd: true}}
	for _, key := range []string{"cluster-cidr", "service-cidr"} {
		was.settings[key] = asked[key]
	}
	maps.Copy(was.settings, merge(nil, archivedSource(archived)))
	return checkFixed(was, a, asked, next)
}

// configFiles gives a blank server the settings that its cluster had from outside the inventory.
func (r restorer) configFiles() ([]hostfs.Want, error) {
	missing, file := r.missing(), r.host.configFile
	content, exists := r.host.files[file]
	// A server that runner set up alone had none of them.
	if len(missing.entries) == 0 || isOurs(content) {
		return nil, nil
	} else if exists {
		file += ".d/40-restored.yaml"
	}
	text, err := renderConfig(missing.entries)
	return []hostfs.Want{hostfs.SecretFile(file, restoredHeading+text)}, err
}

// readRestored notes the settings of the cluster that an unfinished restore is about to load on this host.
func (n *node) readRestored(ctx context.Context) error {
	if !n.joinPlan.bootstraps {
		return nil
	}
	staged, _, err := backup.ReadStaged(ctx, n.h)
	n.restored = staged.Settings
	return err
}
