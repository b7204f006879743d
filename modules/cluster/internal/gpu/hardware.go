package gpu

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/runner"
)

// listDevices prints the class and the id of each NVIDIA device. lspci may not be installed.
const listDevices = `for device in /sys/bus/pci/devices/*; do
	[ -f "$device/vendor" ] || continue
	read -r vendor <"$device/vendor" && read -r class <"$device/class" && read -r id <"$device/device" || exit
	if [ "$vendor" = 0x10de ]; then echo "$class $id"; fi
done`

// deviceID is a PCI device id. NVIDIA gives them out in the order of its generations.
type deviceID uint16

const (
	firstMaxwell   deviceID = 0x1340
	firstTuring    deviceID = 0x1e00
	firstBlackwell deviceID = 0x2900
	// lastLegacyBranch is the last driver for Maxwell, Pascal and Volta.
	lastLegacyBranch = 580
	displayClass     = "0x03"
)

var (
	nvSwitches = []deviceID{0x1ac2, 0x1af1, 0x22a3}
	// The switches of an HGX B200 or B300 are not on the bus, so it is known by its GPUs.
	hgxBlackwell = []deviceID{0x2901, 0x2909, 0x3182}
	graceHopper  = []deviceID{0x2342, 0x2348}
)

func (id deviceID) String() string { return fmt.Sprintf("10de:%04x", uint16(id)) }

func (id deviceID) needsProprietary() bool { return id < firstTuring }

func (id deviceID) needsOpen() bool { return id >= firstBlackwell || slices.Contains(graceHopper, id) }

type hardware struct {
	gpus     []deviceID
	switches bool
}

func parseDevices(listing string) (hardware, error) {
	var found hardware
	for line := range strings.Lines(listing) {
		class, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		number, err := strconv.ParseUint(text, 0, 16)
		if err != nil {
			return found, fmt.Errorf("list the PCI devices: cannot read the line %q", line)
		}
		if id := deviceID(number); strings.HasPrefix(class, displayClass) {
			found.gpus = append(found.gpus, id)
		} else if slices.Contains(nvSwitches, id) {
			found.switches = true
		}
	}
	slices.Sort(found.gpus)
	return found, nil
}

func (hw hardware) needsSubnetManager() bool {
	return slices.ContainsFunc(hw.gpus, func(id deviceID) bool { return slices.Contains(hgxBlackwell, id) })
}

func (hw hardware) needsFabricManager() bool { return hw.switches || hw.needsSubnetManager() }

// driver is a release branch, such as 580, and a kind of kernel module.
type driver struct {
	branch int
	open   bool
}

func (d driver) String() string {
	if d.open {
		return fmt.Sprintf("NVIDIA's open driver %d", d.branch)
	}
	return fmt.Sprintf("NVIDIA's proprietary driver %d", d.branch)
}

// chooseDriver takes the open modules wherever every GPU can use them.
func (hw hardware) chooseDriver(branch int) (driver, error) {
	d := driver{branch, !slices.ContainsFunc(hw.gpus, deviceID.needsProprietary)}
	return d, hw.check(d)
}

// check refuses a driver that would leave a GPU unusable.
func (hw hardware) check(d driver) error {
	const byHand = "install a driver yourself, and set gpu_setup to false"
	var findings []error
	for _, id := range slices.Compact(slices.Clone(hw.gpus)) {
		switch {
		case id < firstMaxwell:
			findings = append(findings, runner.Hint(fmt.Errorf("the GPU %s is Kepler or older, which no current driver supports", id), byHand))
		case id.needsOpen() && !d.open:
			findings = append(findings, runner.Hint(fmt.Errorf("the GPU %s works only with the open kernel modules, not with %s", id, d),
				"remove the proprietary driver, and any GPU older than Turing, which needs that"))
		case id.needsProprietary() && (d.open || d.branch > lastLegacyBranch):
			findings = append(findings, runner.Hint(fmt.Errorf("the GPU %s is older than Turing, and does not work with %s", id, d),
				"it needs the proprietary driver, with gpu_driver_branch %d", lastLegacyBranch))
		}
	}
	return errors.Join(findings...)
}
