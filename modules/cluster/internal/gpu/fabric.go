package gpu

import (
	"context"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	subnetModule     = "ib_umad"
	subnetModuleFile = "/etc/modules-load.d/runner-nvidia.conf"
	// Training the links of eight GPUs takes minutes.
	fabricTimeout = 10 * time.Minute
)

// planFabric never restarts a running Fabric Manager, which would end every job on the GPUs.
func planFabric(ctx context.Context, h runner.Reader, have host, n needs) (changes []runner.Change, err error) {
	if !n.fabric {
		return nil, nil
	}
	if have.needsSubnetManager() {
		if changes, err = planSubnetModule(ctx, h); err != nil {
			return nil, err
		}
	}
	unit, err := units.Read(ctx, h, fabricManager)
	if err != nil {
		return nil, err
	}
	if !unit.Enabled() {
		changes = append(changes, units.Enable(fabricManager))
	}
	if !unit.Active() {
		changes = append(changes, units.Start(fabricManager), steps.Passive("wait for "+fabricManager, func(ctx context.Context) error {
			return units.Wait(ctx, h, fabricManager, fabricTimeout, func(context.Context) error { return nil })
		}))
	}
	return changes, nil
}

func planSubnetModule(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
	result, err := h.Read(ctx, kernel.ReadModules(subnetModule))
	if err != nil {
		return nil, err
	}
	states, err := kernel.ParseModules(result, subnetModule)
	if err == nil {
		err = states[subnetModule].Obstacle(subnetModule)
	}
	if err != nil {
		return nil, err
	}
	changes, err := hostfs.Ensure(ctx, h, hostfs.TextFile(subnetModuleFile, heading+subnetModule+"\n", "0644"))
	if !states[subnetModule].Present() {
		changes = append(changes, kernel.Load(subnetModule))
	}
	return changes, err
}
