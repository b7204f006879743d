package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"example.com/runner/internal/event"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   string        `xml:"time,attr"`
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int             `xml:"skipped,attr"`
	Time      string          `xml:"time,attr"`
	Timestamp string          `xml:"timestamp,attr"`
	Format    []junitProperty `xml:"properties>property"`
	Cases     []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value int    `xml:"value,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

const junitTime = "2006-01-02T15:04:05"

// JUnit writes a suite for each play, and a case for each host's task. It has a failure or an
// error only if the run's exit status is not 0.
func (r *Record) JUnit(w io.Writer) error {
	all := junitSuites{Name: oneLine(r.title), Time: seconds(r.ended.Sub(r.started).Seconds())}
	seen := map[[2]string]int{} // CI systems merge cases of one class and name
	for i, play := range r.plays {
		ended := r.ended
		if i+1 < len(r.plays) {
			ended = r.plays[i+1].started
		}
		suite := &junitSuite{Name: oneLine(play.name), Time: seconds(ended.Sub(play.started).Seconds()), Timestamp: play.started.UTC().Format(junitTime)}
		for _, task := range play.tasks {
			for _, result := range task.results {
				c := junitCaseOf(result)
				key := [2]string{c.Class, c.Name}
				if seen[key]++; seen[key] > 1 {
					c.Name += fmt.Sprintf(" (%d)", seen[key])
				}
				suite.Cases = append(suite.Cases, c)
			}
		}
		all.add(suite)
	}
	if len(r.problems) > 0 {
		problem := &junitMessage{oneLine(r.problems[0].Cause), joinLines(problemLines(r.problems))}
		all.add(&junitSuite{Name: "runner", Time: seconds(0), Timestamp: r.ended.UTC().Format(junitTime),
			Cases: []junitCase{{Class: "runner", Name: oneLine(r.title), Time: seconds(0), Error: problem}}})
	}
	data, err := xml.MarshalIndent(all, "", " ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func (all *junitSuites) add(suite *junitSuite) {
	suite.Tests, suite.Format = len(suite.Cases), []junitProperty{{"runner.format", formatVersion}}
	for _, c := range suite.Cases {
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	all.Tests, all.Failures, all.Errors = all.Tests+suite.Tests, all.Failures+suite.Failures, all.Errors+suite.Errors
	all.Suites = append(all.Suites, suite)
}

func junitCaseOf(result *recordedResult) junitCase {
	c := junitCase{Class: oneLine(result.Host), Name: taskName(result.Event), Time: seconds(result.Seconds)}
	message := &junitMessage{Message: result.outcome(), Text: joinLines(result.lines())}
	if len(result.Errors) > 0 {
		message.Message = oneLine(result.Errors[0].Cause)
	}
	switch {
	case result.stopsHost() && result.Status == event.Unreachable:
		c.Error = message
	case result.stopsHost():
		c.Failure = message
	case result.Status == event.Skipped || result.Status == event.Deferred:
		c.Skipped = &junitMessage{Message: oneLine(cmp.Or(result.Message, result.outcome()))}
	default:
		c.Output = strings.TrimSpace(result.outcome() + "\n" + message.Text)
	}
	return c
}

func seconds(s float64) string { return fmt.Sprintf("%.3f", s) }

func joinLines(lines []recordLine) string {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(line.Text + "\n")
	}
	return b.String()
}
