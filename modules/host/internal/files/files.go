// Package files holds the modules that manage files on a host.
package files

import (
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const (
	placedKeys = "dest, path, src, checksum, md5sum, backup_file, " + hostfs.DescribedKeys
	editedKeys = "rc, backup, backup_file, " + hostfs.DescribedKeys
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("copy", "Puts text, a file or a folder on the host. The checksum that it returns is SHA-1.", planCopy).PlansAhead().
			Returning(placedKeys),
		runner.NewModule("template", "Renders a template and puts it on the host.", planTemplate).PlansAhead().Returning(placedKeys),
		runner.NewModule("assemble", "Joins the files of a folder into one.", planAssemble).Returning(placedKeys),
		runner.NewModule("file", "Makes a path a directory or a link, removes or touches it, or sets its attributes.", planFile).PlansAhead().
			Returning("path, dest, src", hostfs.DescribedKeys),
		runner.NewModule("stat", "Describes a path in stat, which has exists, isdir, islnk, mode, size, checksum and more.", planStat).PlansAhead().Returning("stat"),
		runner.NewModule("slurp", "Reads a file into content, in base64.", planSlurp).PlansAhead().Returning("content, encoding, source"),
		runner.NewModule("fetch", "Copies a file from the host to the operator's machine. A new copy is no more readable than the original.", planFetch).PlansAhead().
			Returning("file, dest, checksum, md5sum, remote_checksum, remote_md5sum"),
		runner.NewModule("lineinfile", "Keeps one line in a file, or keeps lines out of it.", planLineInFile).PlansAhead().Returning(editedKeys, "found"),
		runner.NewModule("blockinfile", "Keeps a block of lines between two markers in a file.", planBlockInFile).PlansAhead().Returning(editedKeys),
		runner.NewModule("replace", "Replaces every match of a regular expression in a file.", planReplace).PlansAhead().Returning(editedKeys),
		runner.NewModule("ini_file", "Keeps an option or a section in an INI file, or out of it.", planINIFile).PlansAhead().Returning(editedKeys, "path").WithAliases("community.general.ini_file"),
		runner.NewModule("find", "Lists files by name, age, size or content. Each of files is as stat describes it.", planFind).
			Returning("files, matched, examined, skipped_paths"),
		runner.NewModule("tempfile", "Makes a private file or folder with a new name. Check mode skips it.", planTempfile).
			Returning("path", hostfs.DescribedKeys),
		runner.NewModule("unarchive", "Unpacks a zip, or a tar that is plain or packed with gzip, bzip2, xz or zstd. "+
			"It corrects the content, mode and owner of the members, and the host needs only tar.", planUnarchive).
			Returning("dest, src, files", hostfs.DescribedKeys),
	}
}
