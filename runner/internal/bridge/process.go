package bridge

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/runner/internal/value"
)

// PluginCall is one use of a filter, test or lookup.
type PluginCall struct {
	Kind    Kind
	Name    string
	Args    []any
	Options *value.Dict
	// Dir is the playbook's folder.
	Dir       string
	Variables Variables
}

// Variables are those of the task that uses a plugin.
type Variables interface {
	Names() []string
	Get(name string) (v any, set bool, err error)
}

//go:embed plugins.py
var pluginServer string

// process is the one Python that runs a run's plugins. Each message is a line: a JSON list of the
// call's number, a verb and a value. Calls overlap, because a variable that one reads may need another.
type process struct {
	command *exec.Cmd
	input   io.WriteCloser
	writing sync.Mutex
	calls   sync.Map // number to chan []any
	last    atomic.Int64
	ended   chan struct{}
	failure error // once ended is closed
}

// CallPlugin starts Python if this is the first call.
func (c *Catalog) CallPlugin(call PluginCall) (any, error) {
	p, err := c.started()
	if err != nil {
		return nil, err
	}
	number, messages := int(p.last.Add(1)), make(chan []any, 1)
	p.calls.Store(number, messages)
	defer p.calls.Delete(number)
	folders := c.localFolders(call.Kind)
	p.send(number, "call", []any{string(call.Kind), call.Name, call.Args, call.Options.Clone(), call.Dir, value.From(folders)})
	for {
		select {
		case <-p.ended:
			return nil, p.failure
		case message := <-messages:
			switch verb, v := message[1], message[2]; verb {
			case "result":
				return v, nil
			case "names":
				p.send(number, "value", value.From(call.Variables.Names()))
			case "get":
				p.answer(number, call.Variables, value.Text(v))
			default:
				return nil, errors.New(value.Text(v))
			}
		}
	}
}

func (p *process) answer(number int, variables Variables, name string) {
	switch v, set, err := variables.Get(name); {
	case err != nil:
		p.send(number, "error", err.Error())
	case !set:
		p.send(number, "unset", name)
	default:
		p.send(number, "value", v)
	}
}

func (p *process) send(number int, verb string, v any) {
	line, _ := value.NewDict("message", []any{number, verb, toWire(v)}).MarshalJSON() // every value can be written
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = p.input.Write(append(line, '\n')) // if it has ended, ended says why
}

// toWire writes a mapping as its pairs, since JSON would turn every key into text.
func toWire(v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = toWire(item)
		}
		return items
	case *value.Dict:
		pairs := []any{}
		for key, item := range v.All() {
			pairs = append(pairs, []any{key, toWire(item)})
		}
		return value.NewDict("pairs", pairs)
	}
	return v
}

func fromWire(v any) any {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			v[i] = fromWire(item)
		}
	case *value.Dict:
		pairs, _ := v.Get("pairs")
		mapping := &value.Dict{}
		for _, pair := range listOf(pairs) {
			mapping.Set(listOf(pair)[0], fromWire(listOf(pair)[1]))
		}
		return mapping
	}
	return v
}

func (c *Catalog) started() (*process, error) {
	ansible, err := c.installation()
	if err != nil {
		return nil, err
	}
	roots := strings.Join(c.collectionRoots(), string(os.PathListSeparator))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		return c.process, nil
	}
	p := &process{command: exec.Command(ansible.python, "-c", pluginServer), ended: make(chan struct{})}
	p.command.Env = append(os.Environ(), "ANSIBLE_COLLECTIONS_PATH="+roots, "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1")
	var complaints bytes.Buffer
	p.command.Stderr, p.command.WaitDelay = &complaints, time.Second
	output, err := p.command.StdoutPipe()
	if err == nil {
		p.input, err = p.command.StdinPipe()
	}
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start Ansible's Python: %w", err)
	}
	go func() {
		p.receive(bufio.NewReader(output))
		_ = p.command.Wait() // what it printed says more
		p.failure = fmt.Errorf("the Python that runs plugins has ended (%s): %s", p.command.ProcessState, lastLine(complaints.String()))
		close(p.ended)
	}()
	c.process = p
	return p, nil
}

func (p *process) receive(output *bufio.Reader) {
	for {
		line, err := output.ReadBytes('\n')
		if err != nil {
			return
		}
		// What is no message was printed as Python started.
		parsed, _ := value.ParseJSON(line)
		if message, _ := parsed.([]any); len(message) == 3 {
			if messages, waiting := p.calls.Load(message[0]); waiting {
				messages.(chan []any) <- fromWire(message).([]any)
			}
		}
	}
}

// Close ends the Python that runs plugins, if there is one.
func (c *Catalog) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.process; p != nil {
		_ = p.input.Close() // at which it exits
		<-p.ended
		c.process = nil
	}
}
