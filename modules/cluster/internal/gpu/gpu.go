// Package gpu holds the modules that make NVIDIA GPUs usable by pods.
package gpu

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("gpu_prepare", "Install the NVIDIA driver for the host's GPUs, Fabric Manager where they need it, and the container toolkit.", planPrepare).Returning("gpus"),
		runner.NewModule("gpu_register", "Make the RuntimeClass nvidia, and label the nodes that have GPUs. It acts on the whole cluster, so use run_once.", planRegister),
		runner.NewModule("gpu_wait", "Wait until nodes offer nvidia.com/gpu.", planWait),
	}
}
