package project

import (
	"os"
	"path/filepath"
)

// SchemaFolder is where a project keeps its schemas.
const SchemaFolder = ".schema"

// WriteSchemas replaces a project's schemas. They describe the binary, and hold nothing of the user's.
func WriteSchemas(dir string, schemas map[string][]byte) error {
	folder := filepath.Join(dir, SchemaFolder)
	err := os.MkdirAll(folder, 0o755)
	for kind, schema := range schemas {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, kind+".json"), schema, 0o644)
		}
	}
	return err
}

// editorSettings tell Visual Studio Code's YAML extension which schema each file has.
const editorSettings = `{
  "yaml.schemas": {
    "./.schema/playbook.json": ["/*.yaml", "/*.yml", "/playbooks/*.yaml", "/playbooks/*.yml", "!inventory*"],
    "./.schema/tasks.json": ["**/tasks/*.yaml", "**/tasks/*.yml", "**/handlers/*.yaml", "**/handlers/*.yml"]
  },
  "yaml.customTags": ["!vault scalar", "!expr scalar", "!unsafe scalar", "!unsafe sequence", "!unsafe mapping"]
}
`
