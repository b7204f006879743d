// Package files holds the modules that manage files on a host.
package files

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("copy", "Puts text, a file or a folder on the host. Returns dest, checksum (SHA-1), backup_file and the file's attributes.", planCopy),
		runner.NewModule("template", "Renders a template and puts it on the host. Returns what copy does.", planTemplate),
		runner.NewModule("assemble", "Joins the files of a folder into one. Returns what copy does.", planAssemble),
		runner.NewModule("file", "Makes a path a directory or a link, removes or touches it, or sets its attributes.", planFile),
		runner.NewModule("stat", "Describes a path. Returns stat, with exists, isdir, islnk, mode, size, checksum and more.", planStat),
		runner.NewModule("slurp", "Reads a file. Returns content, in base64.", planSlurp),
		runner.NewModule("fetch", "Copies a file from the host to the operator's machine. A new copy is no more readable than the original.", planFetch),
		runner.NewModule("lineinfile", "Keeps one line in a file, or keeps lines out of it.", planLineInFile),
		runner.NewModule("blockinfile", "Keeps a block of lines between two markers in a file.", planBlockInFile),
		runner.NewModule("replace", "Replaces every match of a regular expression in a file.", planReplace),
		runner.NewModule("ini_file", "Keeps an option or a section in an INI file, or out of it.", planINIFile).WithAliases("community.general.ini_file"),
		runner.NewModule("find", "Lists files by name, age, size or content. Returns files, each as stat describes it, and matched.", planFind),
		runner.NewModule("tempfile", "Makes a private file or folder with a new name. Returns path. Check mode skips it.", planTempfile),
		runner.NewModule("unarchive", "Unpacks a zip, or a tar that is plain or packed with gzip, bzip2, xz or zstd. "+
			"It mends the content, mode and owner of the members, and the host needs only tar.", planUnarchive),
	}
}
