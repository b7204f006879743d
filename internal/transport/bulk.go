package transport

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Bulk does at once what each of several reads would start a process for, such as a stat of many paths.
type Bulk struct {
	// Script gets the Word of each read that names it. It prints a line for each, in order: "=" and the
	// answer, which may be empty. It may stop early.
	Script, Word string
}

// BulkAnswer is how a read's script names its answer. If that is empty, the read must find out by itself.
const BulkAnswer = "$_r_known"

// fewestSharing is the number of reads from which a Bulk saves processes.
const fewestSharing = 3

// share is a job's part in a Bulk.
type share struct {
	// variable holds its answer. The first of a group also runs bulk, whose answers go to prefix and a number.
	variable, prefix string
	bulk             *job
}

// shareProcesses groups the reads that have one Bulk script and the same surroundings.
func shareProcesses(jobs []*job) {
	var groups [][]*job
	for _, j := range jobs {
		if j.Bulk.Word == "" || j.isolated || strings.ContainsRune(j.Bulk.Word, 0) {
			continue
		}
		i := slices.IndexFunc(groups, func(group []*job) bool {
			return group[0].Bulk.Script == j.Bulk.Script && group[0].Dir == j.Dir && maps.Equal(group[0].Env, j.Env)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], j)
	}
	for i, group := range groups {
		if len(group) < fewestSharing {
			continue
		}
		first, prefix := group[0], fmt.Sprintf("_r_known%d_", i)
		bulk := &job{Command: Command{Script: first.Bulk.Script, Dir: first.Dir, Env: first.Env}}
		for place, j := range group {
			bulk.Args, j.share.variable = append(bulk.Args, j.Bulk.Word), fmt.Sprint(prefix, place)
		}
		first.share.prefix, first.share.bulk = prefix, bulk
	}
}

// encodeShare sets BulkAnswer, and leaves no answer for a later request to find.
func (s *shell) encodeShare(text *strings.Builder, j *job) {
	if j.share.bulk != nil {
		body := s.body(text, j.share.bulk)
		fmt.Fprintf(text, `_r_share %s "$(exec </dev/null 2>/dev/null; %s)"; `, j.share.prefix, body)
	}
	if j.share.variable != "" {
		fmt.Fprintf(text, "_r_known=$%[1]s; unset %[1]s; ", j.share.variable)
	} else if j.Bulk.Script != "" {
		text.WriteString("_r_known=; ")
	}
}
