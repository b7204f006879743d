package cni

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// waitForCalico is planned for an unchanged Calico too, which an earlier run may have left rolling.
func waitForCalico(client *kubeapi.Client, timeout time.Duration, version versions.Version, components []manifests.Ref) []runner.Change {
	status := func(name string) manifests.Ref {
		return manifests.Ref{Group: tigeraGroup, Kind: "TigeraStatus", Name: strings.ToLower(name)}
	}
	awaited := []manifests.Ref{status("calico"), status("ippools")}
	for _, component := range components {
		awaited = append(awaited, status(component.Kind))
	}
	return []runner.Change{
		manifests.Wait(client, timeout, "Calico's operator to be ready", manifests.RolledOut, operatorRef),
		// After an upgrade the statuses still speak of the old version for a moment, so they are read again last.
		manifests.Wait(client, timeout, "Calico to be available", available, awaited...),
		manifests.Wait(client, timeout, "Calico to run "+version.String(), runs(version), tigeraRef(installationKind)),
		manifests.Wait(client, timeout, "Calico to be available", available, awaited...),
	}
}

// available is the goal of a TigeraStatus. Degraded comes first, because it has the cause.
func available(status *manifests.Object) error {
	for _, kind := range []string{"Degraded", "Progressing"} {
		if status != nil && manifests.ConditionOf(status, kind).Status == "True" {
			return manifests.Condition{Type: kind, Status: "False"}.Met(status)
		}
	}
	return manifests.Condition{Type: "Available", Status: "True"}.Met(status)
}

func runs(version versions.Version) manifests.Goal {
	return func(installation *manifests.Object) error {
		reported := manifests.Field[string](installation, "status.calicoVersion")
		if have, _ := versions.Find(reported); have != version {
			return fmt.Errorf("it reports %s", cmp.Or(reported, "no version"))
		}
		return nil
	}
}
