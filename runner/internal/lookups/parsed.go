package lookups

import "sync"

// Parsed keeps what was made of each file's text, since a loop may look up every row of one file.
type Parsed struct {
	files sync.Map // parsedKey to *parsedFile
}

type parsedKey struct {
	path    string
	options any
}

type parsedFile struct {
	text   string
	result any
}

// parseOnce calls parse unless the file had the same text, and the same comparable options, the last time.
func parseOnce[T any](task Task, path, text string, options any, parse func() (T, error)) (T, error) {
	files, key := &task.Parsed().files, parsedKey{path, options}
	if known, ok := files.Load(key); ok && known.(*parsedFile).text == text {
		return known.(*parsedFile).result.(T), nil
	}
	result, err := parse()
	if err == nil {
		files.Store(key, &parsedFile{text, result})
	}
	return result, err
}
