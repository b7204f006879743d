package simulated

import (
	_ "embed"
	"testing"

	"example.com/runner/internal/testing/lab"
)

//go:embed nvidia.sh
var nvidiaPackages string

// PCIDevices gives a lab host these NVIDIA devices in place of the machine's own, each like 0x030200=0x2330.
func PCIDevices(t testing.TB, h *lab.Host, devices ...string) {
	t.Helper()
	h.Run(t, `mount -t tmpfs simulated /sys/bus/pci/devices; cd /sys/bus/pci/devices
		for device; do
			folder=$(mktemp -d 0000:XXXX)
			echo 0x10de >"$folder/vendor"; echo "${device%=*}" >"$folder/class"; echo "${device#*=}" >"$folder/device"
		done`, devices...)
}

// NVIDIAPackages puts stand-ins for NVIDIA's packages in one of a host's apt sources, except for those named.
func NVIDIAPackages(t testing.TB, h *lab.Host, except ...string) {
	t.Helper()
	h.Run(t, nvidiaPackages, except...)
}
