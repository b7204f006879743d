package playbook

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Serial is the sizes of a play's batches. The last one repeats.
type Serial []batchSize

type batchSize struct {
	amount  float64
	percent bool
}

// DecodeArg reads a number, a percentage or a list of them.
func (s *Serial) DecodeArg(v any) error {
	var items []any
	if err := args.Into(v, &items); err != nil {
		return err
	}
	for _, item := range items {
		digits, percent := strings.CutSuffix(strings.TrimSpace(value.Text(item)), "%")
		amount, err := strconv.ParseFloat(digits, 64)
		if err != nil || !(amount >= 0 && amount < 1e9) || !percent && amount != float64(int(amount)) {
			return diag.Hint(fmt.Errorf("%s is not a batch size", value.Repr(item)), "give a number of hosts, or a share such as \"25%%\"")
		}
		*s = append(*s, batchSize{amount, percent})
	}
	return nil
}

// Batches splits hosts. A share is rounded down but never to nothing, and a size of 0 means all.
func (s Serial) Batches(hosts []string) [][]string { return s.BatchesApart(hosts, nil) }

// BatchesApart also ends a batch before a host of another class.
func (s Serial) BatchesApart(hosts []string, classes map[string]string) [][]string {
	var batches [][]string
	for left := hosts; len(left) > 0; {
		size := 0
		if len(s) > 0 {
			step := s[min(len(batches), len(s)-1)]
			if size = int(step.amount); step.percent {
				size = max(int(step.amount*float64(len(hosts))/100), 1)
			}
		}
		if size == 0 || size > len(left) {
			size = len(left)
		}
		if other := slices.IndexFunc(left[:size], func(host string) bool { return classes[host] != classes[left[0]] }); other > 0 {
			size = other
		}
		batches, left = append(batches, left[:size]), left[size:]
	}
	return batches
}

// Order is how a play sorts its hosts.
type Order string

// Survey is the order that a module has given the run. Until one has, it is the inventory's.
const Survey Order = "survey"

// DecodeArg reads one of Ansible's orders, or Survey.
func (o *Order) DecodeArg(v any) error {
	orders := []string{"inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle", string(Survey)}
	if *o = Order(value.Text(v)); !slices.Contains(orders, string(*o)) {
		return diag.Suggest(fmt.Errorf("unknown order %q", *o), string(*o), orders)
	}
	return nil
}

// Sort returns a sorted copy of hosts.
func (o Order) Sort(hosts []string) []string {
	hosts = slices.Clone(hosts)
	if strings.HasSuffix(string(o), "sorted") {
		slices.Sort(hosts)
	}
	if strings.HasPrefix(string(o), "reverse") {
		slices.Reverse(hosts)
	}
	if o == "shuffle" {
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	}
	return hosts
}

// Strategy is how a play's hosts move through its tasks.
type Strategy string

// The strategies besides linear.
const (
	Free       Strategy = "free"
	HostPinned Strategy = "host_pinned"
)

// DecodeArg reads one of Ansible's own strategies.
func (s *Strategy) DecodeArg(v any) error {
	known := []string{"linear", string(Free), string(HostPinned)}
	if *s = Strategy(shortName(value.Text(v))); !slices.Contains(known, string(*s)) {
		return diag.Suggest(fmt.Errorf("the strategy %q is not supported", *s), string(*s), known)
	}
	return nil
}
