package prepare

import (
	"strconv"

	"example.com/runner/modules/internal/fstab"
	"example.com/runner/runner"
)

const (
	fstabFile  = "/etc/fstab"
	swapTarget = "swap.target"
)

// The services turn swap on by themselves: on Raspberry Pi OS, Debian, Ubuntu and Armbian.
var swapUnits = []string{swapTarget, "dphys-swapfile", "zramswap", "zram-config", "armbian-zram-config"}

const swapScript = `[ -e /proc/swaps ] || exit 0
while read -r name _ _ used _; do
	if [ "$name" != Filename ]; then printf 'swap %s\nswap-used %s\n' "$name" "$used"; fi
done </proc/swaps
while read -r key amount _; do
	if [ "$key" = MemAvailable: ]; then echo "memory-available $amount"; break; fi
done </proc/meminfo`

func surveySwap(h *host) {
	h.readFiles(fstabFile)
	h.ask(swapScript)
}

// planSwap turns swap off last: while it is on, a run that was cut short still sees what to do.
func planSwap(d *draft, h host) {
	if h.files.at(fstabFile).Exists() {
		d.edit(fstabFile, withoutSwap)
	}
	if len(h.says["swap"]) == 0 {
		return
	}
	if used, available := sumKiB(h.says["swap-used"]), sumKiB(h.says["memory-available"]); used > available {
		d.Refuse("free some memory, or set prepare_swap_off: false",
			"%d MiB are in swap and only %d MiB of memory are available, so turning swap off would kill processes", used/1024, available/1024)
	}
	for _, name := range swapUnits[1:] {
		if h.units[name].Enabled() {
			d.run("disable "+name, "systemctl", "disable", "--", name)
		}
	}
	// zram and swap partitions that systemd finds by itself are in no file.
	if !h.units[swapTarget].Masked() {
		d.run("mask "+swapTarget, "systemctl", "mask", swapTarget)
	}
	d.Do("turn swap off", runner.Command{Script: `swapoff -a || exit
if left=$(grep -v '^Filename' /proc/swaps); then printf 'swap is still on: %s\n' "$left" >&2; exit 1; fi`})
}

func withoutSwap(table string) string {
	return fstab.Edit(table, func(entry fstab.Entry, line string) string {
		if entry.Type == "swap" {
			return "# " + line
		}
		return line
	})
}

func sumKiB(amounts []string) (sum int) {
	for _, amount := range amounts {
		n, _ := strconv.Atoi(amount) // the kernel wrote it
		sum += n
	}
	return sum
}
