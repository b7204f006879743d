package hostfs

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/runner"
)

// Walk says which folders to list.
type Walk struct {
	// Folders may have ~ and $NAME.
	Folders []string
	// Depth is how many levels to list; 0 for all.
	Depth int
	// Follow enters links to folders.
	Follow bool
}

// Listing is what a Walk found in one folder.
type Listing struct {
	Folder string
	// IsFolder is false if it is missing or something else.
	IsFolder bool
	// Entries are sorted by path. Links are not followed.
	Entries []Info
	// Trouble is what the host said of the parts that it could not read.
	Trouble string
	Now     time.Time
}

// No name has two slashes in a row once find has printed it, so "//" can begin each record.
const walkScript = ExpandFunction + `export LC_ALL=C
expand "$folder"
printf '%s\0%s\0' "$_expanded" "$(date +%s)"
[ -d "$_expanded" ] || exit 3
CDPATH= cd -- "$_expanded" || exit 0
find ${follow:+-L} . -mindepth 1 ${depth:+-maxdepth "$depth"} -exec stat -c '//` + statusFormat + `/%n' {} +
exit 0`

// List describes all that the folders hold, in one round trip.
func (w Walk) List(ctx context.Context, h runner.Reader) ([]Listing, error) {
	commands := make([]runner.Command, len(w.Folders))
	for i, folder := range w.Folders {
		vars := Vars{"folder": folder, "follow": Flag(w.Follow), "depth": ""}
		if w.Depth > 0 {
			vars["depth"] = strconv.Itoa(w.Depth)
		}
		commands[i] = Script(walkScript, vars)
	}
	results, err := h.ReadAll(ctx, commands...)
	listings := make([]Listing, len(results))
	for i := 0; err == nil && i < len(results); i++ {
		listings[i], err = parseListing(results[i])
	}
	return listings, err
}

func parseListing(result runner.Result) (Listing, error) {
	parts := strings.SplitN(result.Stdout, "\x00", 3)
	if len(parts) != 3 {
		return Listing{}, fmt.Errorf("list a folder: %s", strings.TrimSpace(result.Stderr))
	}
	now, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil {
		return Listing{}, fmt.Errorf("read the host's clock: %w", err)
	}
	listing := Listing{Folder: parts[0], IsFolder: result.Exit == 0, Trouble: strings.TrimSpace(result.Stderr), Now: time.Unix(now, 0)}
	for _, record := range strings.Split("\n"+strings.TrimSuffix(parts[2], "\n"), "\n//")[1:] {
		fields := strings.SplitN(record, "/", strings.Count(statusFormat, "/")+2)
		last := len(fields) - 1
		info, err := parseStatus(strings.TrimSuffix(parts[0], "/")+strings.TrimPrefix(fields[last], "."), strings.Join(fields[:last], "/"))
		if err != nil {
			return Listing{}, err
		}
		listing.Entries = append(listing.Entries, info)
	}
	slices.SortFunc(listing.Entries, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return listing, nil
}
