package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// offer is a package that the host's sources have.
type offer struct{ name, version string }

type offers []offer

// Streams that are not enabled hide their packages from dnf, unless it is told to ignore streams.
const dnfOffers = `dnf -q -y repoquery --disable-modular-filtering --qf '%{name} | %{evr}\n' "$@"`

func readOffers(ctx context.Context, h runner.Reader, manager packages.Manager, names []string) (offers, error) {
	// Without the names of its cache files, apt-cache writes none.
	madison := []string{"apt-cache", "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=", "madison"}
	command := runner.Command{Args: append(madison, names...), Env: map[string]string{"LC_ALL": "C"}}
	switch manager {
	case "":
		return nil, runner.Hint(fmt.Errorf("cannot install %s: %w", strings.Join(names, ", "), packages.ErrNoManager),
			"install the driver and the container toolkit yourself, and set gpu_setup to false")
	case packages.Dnf, packages.Yum:
		command.Script, command.Args = dnfOffers, names
	}
	command, err := egress.Proxied(ctx, h, command)
	if err != nil {
		return nil, err
	}
	listing, err := batch.Output(ctx, h, command)
	return parseOffers(listing), diag.About("ask which packages can be installed", err)
}

func parseOffers(listing string) offers {
	var all offers
	for line := range strings.Lines(listing) {
		if fields := strings.Split(line, "|"); len(fields) > 1 && !strings.HasSuffix(strings.TrimSpace(line), " Sources") {
			all = append(all, offer{strings.TrimSpace(fields[0]), strings.TrimSpace(fields[1])})
		}
	}
	return all
}

// has also takes dnf's NAME-VERSION-RELEASE.ARCH.
func (all offers) has(spec string) bool {
	return slices.ContainsFunc(all, func(o offer) bool {
		return o.name == spec || strings.HasPrefix(spec, o.name+"-"+strings.TrimPrefix(o.version, "0:")+".")
	})
}

// fabricFor finds the Fabric Manager for a driver's version, which is the only one that starts with it.
func (all offers) fabricFor(names []string, version string) (offer, error) {
	for _, o := range all {
		if slices.Contains(names, o.name) && isBuildOf(o.version, version) {
			return o, nil
		}
	}
	return offer{}, noSource(fmt.Sprintf("%s %s, which must have exactly the driver's version", fabricManager, version))
}

func (o offer) spec(manager packages.Manager) string {
	if manager == packages.Apt {
		return o.name + "=" + o.version
	}
	return o.name + "-" + strings.TrimPrefix(o.version, "0:")
}

func noSource(what string) error {
	return runner.Hint(fmt.Errorf("the host's package sources lack %s", what),
		"add a source that has it and refresh the package index; gpu_repository names NVIDIA's CUDA repository or a mirror, and dkms is in EPEL")
}

// wanted lists what must be on offer, apart from Fabric Manager.
func (n needs) wanted(h host) []string {
	names := slices.Concat(n.beforeDriver, n.packages)
	if n.selector != "" && h.packages.Manager == packages.Apt {
		names = append(names, n.selector)
	}
	return h.packages.Missing(names...)
}

// checkOffers keeps a host from getting a driver that cannot work for want of another package.
func (n needs) checkOffers(h host, all offers) error {
	var findings []error
	if lacking := slices.DeleteFunc(n.wanted(h), all.has); len(lacking) > 0 {
		findings = append(findings, noSource(strings.Join(lacking, ", ")))
	}
	inBranch := func(o offer) bool {
		return slices.Contains(n.fabricPackages, o.name) && branchOf(o.version[strings.Index(o.version, ":")+1:]) == n.driver.branch
	}
	switch {
	case len(n.fabricPackages) == 0:
	case h.installed != "":
		_, err := all.fabricFor(n.fabricPackages, h.installed)
		findings = append(findings, err)
	case !slices.ContainsFunc(all, inBranch):
		findings = append(findings, noSource(fmt.Sprintf("%s %d", fabricManager, n.driver.branch)))
	}
	return errors.Join(findings...)
}

func (n needs) checkSources(ctx context.Context, h runner.Reader, have host) error {
	names := slices.Concat(n.wanted(have), n.fabricPackages)
	if len(names) == 0 {
		return nil
	}
	all, err := readOffers(ctx, h, have.packages.Manager, names)
	if err != nil {
		return err
	}
	return n.checkOffers(have, all)
}
