package template

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// unzoned marks a time that is only a clock reading, as Python's are unless given a zone.
var unzoned = time.FixedZone("", 0)

func naive(t time.Time, utc bool) time.Time {
	if utc {
		t = t.UTC()
	}
	return reading(t, unzoned)
}

// reading is the time at which a clock in zone shows what t's own does.
func reading(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

// instant takes a time without a zone as local.
func instant(t time.Time) time.Time {
	if t.Location() == unzoned {
		return reading(t, time.Local)
	}
	return t
}

var timeFilters = table{
	"strftime(second?, utc?)": func(c *call) any {
		t := time.Now()
		if c.arg("second") != nil {
			t = time.UnixMicro(int64(truncate(number(c.arg("second")) * 1e6)))
		}
		if c.flag("utc") {
			t = t.UTC()
		}
		return strftime(t, toString(c.input))
	},
	"to_datetime(format?)": func(c *call) any { return strptime(toString(c.input), c.stringOr("format", "%Y-%m-%d %H:%M:%S")) },
}

var timeMethodTable = table{
	"strftime(format)": func(c *call) any { return strftime(c.input.(time.Time), toString(c.arg("format"))) },
	"isoformat(sep?)":  func(c *call) any { return isoTime(c.input.(time.Time), c.stringOr("sep", "T")) },
	"timestamp":        func(c *call) any { return float64(instant(c.input.(time.Time)).UnixMicro()) / 1e6 },
	"ctime":            func(c *call) any { return c.input.(time.Time).Format(time.ANSIC) },
	"isocalendar": func(c *call) any {
		year, week := c.input.(time.Time).ISOWeek()
		return &list{raw: []any{year, week, weekday(c.input.(time.Time)) + 1}, tuple: true, fields: []string{"year", "week", "weekday"}}
	},
	"replace(year?, month?, day?, hour?, minute?, second?, microsecond?)": func(c *call) any {
		wanted := timeAttributes(c.input)
		for name, v := range c.given {
			wanted.set(name, toInt(v))
		}
		n := mapped(members(wanted), toInt)
		t := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], n[6]*1000, c.input.(time.Time).Location())
		if !equal(timeAttributes(t), wanted) {
			fail("that is not a real date or time")
		}
		return t
	},
	"weekday":    func(c *call) any { return weekday(c.input.(time.Time)) },
	"isoweekday": func(c *call) any { return weekday(c.input.(time.Time)) + 1 },
}

var durationMethods = define(table{
	"total_seconds": func(c *call) any { return c.input.(time.Duration).Seconds() },
})

// weekday counts from Monday, which is 0.
func weekday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func timeAttributes(v any) *dict {
	if t, ok := v.(time.Time); ok {
		return newDict("year", t.Year(), "month", int(t.Month()), "day", t.Day(),
			"hour", t.Hour(), "minute", t.Minute(), "second", t.Second(), "microsecond", t.Nanosecond()/1000)
	}
	days, rest := splitDays(v.(time.Duration))
	return newDict("days", days, "seconds", int(rest/time.Second), "microseconds", int(rest%time.Second/time.Microsecond))
}

func splitDays(span time.Duration) (int, time.Duration) {
	const day = 24 * time.Hour
	if span%day < 0 {
		return int(span/day) - 1, span%day + day
	}
	return int(span / day), span % day
}

func isoTime(t time.Time, separator string) string {
	layout := time.TimeOnly
	if t.Nanosecond() != 0 {
		layout += ".000000"
	}
	if t.Location() != unzoned {
		layout += "-07:00"
	}
	return t.Format(time.DateOnly) + separator + t.Format(layout)
}

func durationText(span time.Duration) string {
	days, rest := splitDays(span)
	_, clock, _ := strings.Cut(isoTime(time.Unix(0, int64(rest)).In(unzoned), " "), " ")
	switch clock = strings.TrimPrefix(clock, "0"); days {
	case 0:
		return clock
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, clock)
	}
	return fmt.Sprintf("%d days, %s", days, clock)
}

var (
	directiveSyntax = regexp.MustCompile(`%-?.`)
	// timeLayouts gives Go's layout for each directive that has one.
	timeLayouts = map[byte]string{
		'Y': "2006", 'y': "06", 'm': "01", 'd': "02", 'e': "_2", 'j': "002", 'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM",
		'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'z': "-0700", 'Z': "MST",
		'F': time.DateOnly, 'T': time.TimeOnly, 'X': time.TimeOnly, 'R': "15:04", 'D': "01/02/06", 'x': "01/02/06", 'c': time.ANSIC,
	}
)

func strftime(t time.Time, format string) string {
	return directiveSyntax.ReplaceAllStringFunc(format, func(directive string) string {
		field := timeField(t, directive[len(directive)-1])
		if len(directive) == 3 && len(field) > 1 { // %-d has no padding
			return strings.TrimLeft(field[:len(field)-1], "0 ") + field[len(field)-1:]
		}
		return field
	})
}

func timeField(t time.Time, letter byte) string {
	year, week := t.ISOWeek()
	switch letter {
	case '%':
		return "%"
	case 'f':
		return fmt.Sprintf("%06d", t.Nanosecond()/1000)
	case 's':
		return fmt.Sprint(instant(t).Unix())
	case 'w':
		return fmt.Sprint(int(t.Weekday()))
	case 'u':
		return fmt.Sprint(weekday(t) + 1)
	case 'G':
		return fmt.Sprint(year)
	case 'V':
		return fmt.Sprintf("%02d", week)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-int(t.Weekday()))/7)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-weekday(t))/7)
	case 'z', 'Z':
		if t.Location() == unzoned {
			return ""
		}
	}
	if timeLayouts[letter] == "" {
		fail("unknown directive %%%c in a time format", letter)
	}
	return t.Format(timeLayouts[letter])
}

// timeFields gives what each directive matches, and the layout in which Go then reads that.
var timeFields = map[byte]struct{ pattern, layout string }{
	'Y': {`\d{4}`, "2006"}, 'y': {`\d\d`, "06"}, 'm': {`\d\d?`, "1"}, 'd': {`\d\d?`, "2"}, 'j': {`\d{3}`, "002"},
	'H': {`\d\d?`, "15"}, 'I': {`\d\d?`, "3"}, 'M': {`\d\d?`, "4"}, 'S': {`\d\d?`, "5"}, 'p': {`[AP]M`, "PM"},
	'a': {`\pL{3}`, "Mon"}, 'A': {`\pL+`, "Monday"}, 'b': {`\pL{3}`, "Jan"}, 'B': {`\pL+`, "January"},
	'z': {`Z|[-+]\d\d:?\d\d`, "Z0700"}, 'Z': {`[A-Z]{3,5}`, ""}, 'f': {`\d{1,6}`, ""}, '%': {`%`, ""},
}

var spaceSyntax = regexp.MustCompile(`\s+`)

// strptime picks the fields out first, because a Go layout has no way to quote the text between them.
func strptime(s, format string) time.Time {
	var letters []byte
	pattern := directiveSyntax.ReplaceAllStringFunc(spaceSyntax.ReplaceAllString(regexp.QuoteMeta(format), `\s+`), func(directive string) string {
		field, known := timeFields[directive[1]]
		if !known {
			fail("unknown directive %s in a time format", directive)
		}
		letters = append(letters, directive[1])
		return "(" + field.pattern + ")"
	})
	m := must(regexp.Compile("^" + pattern + "$")).FindStringSubmatch(s)
	if m == nil {
		fail("the text does not fit the format '%s'", format)
	}
	layouts, fields, zone, fraction := []string{"2006"}, []string{"1900"}, unzoned, time.Duration(0)
	for i, letter := range letters {
		if letter == 'f' {
			fraction = must(time.ParseDuration("0." + m[i+1] + "s"))
		} else if layout := timeFields[letter].layout; layout != "" {
			layouts, fields = append(layouts, layout), append(fields, strings.ReplaceAll(m[i+1], ":", ""))
		}
		if letter == 'z' {
			zone = time.UTC
		}
	}
	t, err := time.ParseInLocation(strings.Join(layouts, "|"), strings.Join(fields, "|"), zone)
	if err != nil {
		fail("the text is not a real date or time in the format '%s'", format)
	}
	return t.Add(fraction)
}
