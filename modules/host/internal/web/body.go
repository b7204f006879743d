package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"path"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// Sending is uri's arguments for the request's body.
type Sending struct {
	Body       any    `yaml:"body" doc:"What to send: text, or data for body_format."`
	BodyFormat string `yaml:"body_format" default:"raw" choices:"raw,json,form-urlencoded,form-multipart" doc:"How to write body. A multipart field is text, or has content or filename, and mime_type."`
	Src        string `yaml:"src" doc:"A file to send as the body, looked for under files/."`
	RemoteSrc  bool   `yaml:"remote_src" doc:"src and a multipart filename are on the host."`
}

func (s Sending) encode(ctx context.Context, h runner.Reader) (body string, header http.Header, err error) {
	header = http.Header{}
	if kind := map[string]string{"json": "application/json", "form-urlencoded": "application/x-www-form-urlencoded"}[s.BodyFormat]; kind != "" {
		header.Set("Content-Type", kind)
	}
	text, isText := s.Body.(string)
	switch {
	case s.Src != "":
		body, err = s.readFile(ctx, h, s.Src)
	case s.BodyFormat == "form-multipart":
		body, err = s.multipart(ctx, h, header)
	case isText || s.Body == nil:
		body = text
	case s.BodyFormat == "json":
		var data []byte
		data, err = json.Marshal(s.Body)
		body = string(data)
	case s.BodyFormat == "form-urlencoded":
		body, err = formText(s.Body)
	default:
		err = runner.Hint(fmt.Errorf("body is a %s, not text", value.TypeName(s.Body)), "set body_format: json or form-urlencoded")
	}
	return body, header, err
}

func (s Sending) readFile(ctx context.Context, h runner.Reader, name string) (string, error) {
	if s.RemoteSrc {
		data, err := readHostFile(ctx, h, name)
		return string(data), err
	}
	found, err := h.FindFile("files", name)
	if err != nil {
		return "", err
	}
	data, err := h.ReadFile(found)
	return string(data), err
}

// formText takes a mapping, or a list of pairs. A value that is a list repeats its name.
func formText(body any) (string, error) {
	errShape := errors.New("a form must be a mapping or a list of pairs")
	var fields []string
	add := func(name, given any) {
		items, isList := given.([]any)
		if !isList && given != nil {
			items = []any{given}
		}
		for _, item := range items {
			fields = append(fields, url.QueryEscape(value.Text(name))+"="+url.QueryEscape(value.Text(item)))
		}
	}
	switch body := body.(type) {
	case *runner.Dict:
		for name, given := range body.All() {
			add(name, given)
		}
	case []any:
		for _, item := range body {
			pair, _ := item.([]any)
			if len(pair) != 2 {
				return "", errShape
			}
			add(pair[0], pair[1])
		}
	default:
		return "", errShape
	}
	return strings.Join(fields, "&"), nil
}

func (s Sending) multipart(ctx context.Context, h runner.Reader, header http.Header) (string, error) {
	fields, isMapping := s.Body.(*runner.Dict)
	if !isMapping {
		return "", errors.New("with form-multipart, body must be a mapping")
	}
	var body strings.Builder
	form := multipart.NewWriter(&body)
	header.Set("Content-Type", form.FormDataContentType())
	for name, given := range fields.All() {
		disposition, content, kind := map[string]string{"name": value.Text(name)}, value.Text(given), "text/plain"
		if details, detailed := given.(*runner.Dict); detailed {
			detail := func(key string) string {
				if found, _ := details.Get(key); found != nil {
					return value.Text(found)
				}
				return ""
			}
			file := detail("filename")
			content, kind = detail("content"), cmp.Or(detail("mime_type"), mime.TypeByExtension(path.Ext(file)), "application/octet-stream")
			if file != "" {
				disposition["filename"] = path.Base(file)
			}
			if content == "" {
				var err error
				if content, err = s.readFile(ctx, h, file); err != nil {
					return "", fmt.Errorf("the field %v: %w", name, err)
				}
			}
		}
		part, err := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {mime.FormatMediaType("form-data", disposition)}, "Content-Type": {kind}})
		if err == nil {
			_, err = io.WriteString(part, content)
		}
		if err != nil {
			return "", err
		}
	}
	err := form.Close()
	return body.String(), err
}
