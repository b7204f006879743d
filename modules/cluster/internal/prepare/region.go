package prepare

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

const (
	zoneFolder       = "/usr/share/zoneinfo/"
	localtimeLink    = "/etc/localtime"
	timezoneFile     = "/etc/timezone"
	supportedLocales = "/usr/share/i18n/SUPPORTED"
	localeGenFile    = "/etc/locale.gen"
	debianLocaleFile = "/etc/default/locale"
	localeConfFile   = "/etc/locale.conf"
)

var (
	zoneShape = regexp.MustCompile(`^[A-Z][A-Za-z0-9_+-]*(/[A-Za-z0-9][A-Za-z0-9_+-]*){0,2}$`)
	// The groups are language, territory, character set and modifier.
	localeShape = regexp.MustCompile(`^(C|POSIX|[a-z]{2,3})(_[A-Z]{2})?(?:\.([A-Za-z0-9-]+))?(@[a-z]+)?$`)
)

func (a prepareArgs) checkRegion() error {
	var findings []error
	if a.Timezone != "" && !zoneShape.MatchString(a.Timezone) {
		findings = append(findings, runner.Hint(fmt.Errorf("timezone %q is not the name of a time zone", a.Timezone), "write it like Europe/Berlin or UTC"))
	}
	if a.Locale != "" && !localeShape.MatchString(a.Locale) {
		findings = append(findings, runner.Hint(fmt.Errorf("locale %q is not the name of a locale", a.Locale), "write it like de_DE.UTF-8"))
	}
	return errors.Join(findings...)
}

func (a prepareArgs) surveyTimezone(h *host) {
	h.inspect(hostfs.Query{Path: localtimeLink})
	h.inspect(hostfs.Stat(zoneFolder + a.Timezone))
	h.readFiles(timezoneFile)
}

func (a prepareArgs) planTimezone(d *draft, h host) {
	if h.files.at(zoneFolder+a.Timezone).Kind != hostfs.Regular {
		d.Refuse("pick one from timedatectl list-timezones, and see that the package tzdata is installed", "the host knows no time zone %s", a.Timezone)
		return
	}
	if link := h.files.at(localtimeLink); !strings.HasSuffix(link.Target, zoneFolder+a.Timezone) {
		d.Take(hostfs.Link{Path: localtimeLink, Target: zoneFolder + a.Timezone, Force: true}.Changes(link))
	}
	if h.files.at(timezoneFile).Exists() {
		d.write(timezoneFile, a.Timezone+"\n")
	}
}

// localeKey is the same for all spellings of a locale, such as de_DE.utf8 and de_DE.UTF-8.
func localeKey(name string) string {
	parts := localeShape.FindStringSubmatch(name)
	if parts == nil {
		return name
	}
	return parts[1] + parts[2] + "." + strings.ToLower(strings.ReplaceAll(parts[3], "-", "")) + parts[4]
}

func surveyLocale(h *host) {
	h.readFiles(supportedLocales, localeGenFile, debianLocaleFile, localeConfFile)
	h.ask(`locale -a 2>/dev/null | while read -r name; do printf 'locale %s\n' "$name"; done`)
}

func (a prepareArgs) planLocale(d *draft, h host) {
	language, settings := localeShape.FindStringSubmatch(a.Locale)[1], localeConfFile
	available := slices.ContainsFunc(h.says["locale"], func(name string) bool { return localeKey(name) == localeKey(a.Locale) })
	switch builtIn := language == "C" || language == "POSIX"; {
	case builtIn && !available:
		d.Refuse("use C.UTF-8, or a language's locale", "the host has no locale %s", a.Locale)
	case builtIn:
	case h.packages.Manager == packages.Apt && h.files.at(supportedLocales).Exists():
		generateLocale(d, a.Locale, available)
	case h.packages.Manager == packages.Apt:
		d.Take(h.packages.Install("locales"))
		d.Add(generateLocaleLater(a.Locale))
	case !available:
		d.Take(h.packages.Install("glibc-langpack-" + language))
		d.Do("look for the locale "+a.Locale, runner.Command{Args: []string{a.Locale},
			Script: `[ -z "$(LC_ALL=$1 locale 2>&1 >/dev/null)" ] || { printf 'the host has no locale %s\n' "$1" >&2; exit 1; }`})
	}
	if h.packages.Manager == packages.Apt {
		settings = debianLocaleFile
	}
	d.edit(settings, func(old string) string { return withLang(old, a.Locale) })
}

// generateLocale lists the locale in locale.gen even if it is there, or the next upgrade of libc would drop it.
func generateLocale(d *draft, locale string, available bool) {
	entry := supportedEntry(d.files.at(supportedLocales).Content, locale)
	if entry == "" {
		d.Refuse("pick one from "+supportedLocales, "the host knows no locale %s", locale)
		return
	}
	if d.edit(localeGenFile, func(old string) string { return withLocale(old, entry) }) || !available {
		d.run("generate the locale "+locale, "locale-gen", "--keep-existing")
	}
}

// generateLocaleLater is for a host that gets the list of locales only with the package.
func generateLocaleLater(locale string) runner.Change {
	return steps.Later("generate the locale "+locale, func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		found := newHost()
		found.readFiles(supportedLocales, localeGenFile)
		if err := found.Run(ctx, h); err != nil {
			return nil, err
		}
		d := &draft{files: found.files}
		generateLocale(d, locale, false)
		return d.Changes, d.Err
	})
}

// supportedEntry finds the line for locale.gen. Some locales, such as "en_IN UTF-8", have their
// character set only in the second word.
func supportedEntry(supported, locale string) string {
	for line := range strings.Lines(supported) {
		words := strings.Fields(line)
		if len(words) != 2 {
			continue
		}
		name, modifier, hasModifier := strings.Cut(words[0], "@")
		spelledOut := firstLabel(name) + "." + words[1]
		if hasModifier {
			spelledOut += "@" + modifier
		}
		if key := localeKey(locale); key == localeKey(words[0]) || key == localeKey(spelledOut) {
			return words[0] + " " + words[1]
		}
	}
	return ""
}

// withLocale makes entry a live line of locale.gen, in the place of its commented form.
func withLocale(text, entry string) string {
	lines, commented := slices.Collect(strings.Lines(text)), -1
	for i, line := range lines {
		content, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		if strings.Join(strings.Fields(content), " ") != entry {
			continue
		}
		if !isComment {
			return text
		}
		commented = i
	}
	if commented < 0 {
		return hostfs.AppendLine(text, entry)
	}
	lines[commented] = entry + "\n"
	return strings.Join(lines, "")
}

func withLang(text, locale string) string {
	lines, found := slices.Collect(strings.Lines(text)), false
	for i, line := range lines {
		if have, ok := strings.CutPrefix(strings.TrimSpace(line), "LANG="); ok {
			if found = true; localeKey(strings.Trim(have, `"'`)) != localeKey(locale) {
				lines[i] = "LANG=" + locale + "\n"
			}
		}
	}
	if !found {
		return hostfs.AppendLine(text, "LANG="+locale)
	}
	return strings.Join(lines, "")
}
