package runner

import (
	"context"
	"errors"
	"reflect"

	"example.com/runner/internal/transport"
)

var errNoEngine = errors.New("the engine has not landed")

// Run runs the playbooks. An error means that the run could not start, with every finding joined
// in it, or that ctx ended. Hosts that fail are in the summary.
func Run(ctx context.Context, options Options) (Summary, error) { return Summary{}, errNoEngine }

// Outline loads and checks the playbooks as Run does, and contacts no host.
func Outline(options Options) ([]PlayOutline, error) { return nil, errNoEngine }

type argSchema struct{}

func newArgSchema(reflect.Type) *argSchema { return nil }

type call struct {
	target string
	become transport.Become
}

func (c *call) run(context.Context, bool, ...Command) ([]Result, error) { return nil, errNoEngine }
func (c *call) conn() (transport.Conn, error)                           { return nil, errNoEngine }
func (c *call) group(string) []string                                   { return nil }
func (c *call) peer(string) (*call, error)                              { return nil, errNoEngine }
func (c *call) asRoot() *call                                           { return c }
func (c *call) variable(string, any) (bool, error)                      { return false, errNoEngine }
func (c *call) findFile(string, string) (string, error)                 { return "", errNoEngine }
func (c *call) playbookPath(p string) string                            { return p }
func (c *call) render(string, TemplateOptions) (string, error)          { return "", errNoEngine }
func (c *call) warn(string)                                             {}
func (c *call) secret(string)                                           {}
func (c *call) runID() string                                           { return "" }
func (c *call) shared(context.Context, string, func() (any, error)) (any, error) {
	return nil, errNoEngine
}
