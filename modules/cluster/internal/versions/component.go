package versions

import (
	"cmp"
	"fmt"

	"example.com/runner/runner"
)

// Keep chooses a component's version: the requested one, else the one that runs, else the table's.
// A new release of runner therefore upgrades nothing by itself. running may be zero.
func (t Table) Keep(component, requested string, running Version) (Version, error) {
	if requested == "" {
		return cmp.Or(running, t.Components[component]), nil
	}
	v, err := Parse(requested)
	if err != nil {
		return v, fmt.Errorf("the version of %s: %w", component, err)
	}
	return v, nil
}

// Check refuses a version of a component that is neither exact nor empty, which Parse gives as zero.
func Check(component, text string) error {
	_, err := Table{}.Keep(component, text, Version{})
	return err
}

// RefuseDowngrade is for components with CRDs. A lower patch of the same minor has the same ones.
func RefuseDowngrade(component string, from, to Version) error {
	if to.minorsAhead(from) < 0 {
		return runner.Hint(fmt.Errorf("%s %s to %s is a downgrade", component, from, to),
			"older CRDs can drop what is stored: ask for %s or newer, or for no version", from.Line())
	}
	return nil
}
