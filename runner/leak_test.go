package runner_test

import (
	"testing"

	"go.uber.org/goleak"
)

// regexp2 keeps one clock for all its time-outs, which stops by itself a little after the last.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2.runClock"))
}
