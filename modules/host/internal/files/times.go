package files

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Times are the file module's arguments for a path's times.
type Times struct {
	Modified       string `yaml:"modification_time" doc:"A time in the host's zone, now or preserve. By default now for state: touch, else preserve."`
	Accessed       string `yaml:"access_time" doc:"As modification_time."`
	ModifiedFormat string `yaml:"modification_time_format" default:"%Y%m%d%H%M.%S" doc:"How modification_time is written, with %Y %y %m %b %d %H %M %S %F and %T."`
	AccessedFormat string `yaml:"access_time_format" default:"%Y%m%d%H%M.%S" doc:"How access_time is written."`
}

const touchLayout = "200601021504.05"

var strftimeToLayout = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "01", "%b", "Jan", "%d", "02",
	"%H", "15", "%M", "04", "%S", "05", "%F", "2006-01-02", "%T", "15:04:05")

// stamp is a time as touch -t takes it. The words now and preserve, and nothing, stay as they are.
func stamp(text, format string) (string, error) {
	if text == "" || text == "now" || text == "preserve" {
		return text, nil
	}
	// Go would read the seconds after a dot as a fraction.
	undot := strings.NewReplacer(".", ":").Replace
	moment, err := time.Parse(undot(strftimeToLayout.Replace(format)), undot(text))
	if err != nil {
		return "", fmt.Errorf("the time %q does not fit the format %s", text, format)
	}
	return touchStamp(moment), nil
}

func touchStamp(moment time.Time) string { return moment.Format(touchLayout) }

func (t Times) check() error {
	_, modifiedErr := stamp(t.Modified, t.ModifiedFormat)
	_, accessedErr := stamp(t.Accessed, t.AccessedFormat)
	return cmp.Or(modifiedErr, accessedErr)
}

// timeChanges expects times that check has passed.
func (t Times) timeChanges(info hostfs.Info, touch bool) []runner.Change {
	var commands [][]string
	consider := func(option, text, format string, current time.Time) {
		switch wanted, _ := stamp(text, format); {
		case wanted == "now" || wanted == "" && touch:
			commands = append(commands, []string{"touch", "-c", option, "--", info.Path})
		case wanted != "" && wanted != "preserve" && (!info.Exists() || wanted != touchStamp(current)):
			commands = append(commands, []string{"touch", "-c", option, "-t", wanted, "--", info.Path})
		}
	}
	consider("-m", t.Modified, t.ModifiedFormat, info.Modified)
	consider("-a", t.Accessed, t.AccessedFormat, info.Accessed)
	if len(commands) == 0 {
		return nil
	}
	if touch && t.Modified == "" && t.Accessed == "" {
		// Setting both at once needs only the right to write, not ownership.
		commands = [][]string{{"touch", "-c", "--", info.Path}}
	}
	return []runner.Change{{Summary: "set the times of " + info.Path, Apply: func(ctx context.Context, h runner.Writer) error {
		for _, command := range commands {
			if err := h.Run(ctx, command...); err != nil {
				return err
			}
		}
		return nil
	}}}
}
