package mask

import "strings"

// Replaced hides the lines of a unified diff that give way to a masked one. They hold the secret
// that is being replaced, which the run does not know.
func Replaced(diff string) string {
	lines := strings.SplitAfter(diff, "\n")
	var removed []int
	for i := 2; i < len(lines); i++ { // after the two headings
		switch line := lines[i]; {
		case strings.HasPrefix(line, "-"):
			removed = append(removed, i)
		case strings.HasPrefix(line, "+") && strings.Contains(line, Hidden):
			for _, j := range removed {
				if !strings.Contains(lines[j], Hidden) {
					lines[j] = "-" + Hidden + "\n"
				}
			}
			removed = nil
		case !strings.HasPrefix(line, "+") && !strings.HasPrefix(line, `\`):
			removed = nil
		}
	}
	return strings.Join(lines, "")
}
