package transport

import (
	"bytes"
	"strings"
)

// longestFrame bounds the text after a marker.
const longestFrame = 128

// piece is either output or a frame: a word from the shell, with an optional value.
type piece struct {
	stream      int
	data        []byte
	word, value string
}

// splitter separates frames from output. A frame is the byte 036, the shell's random nonce, a
// space and a line of text. The shell holds that byte only as an escape sequence, so not even
// a command that prints the shell's variables or command line can make a frame.
type splitter struct {
	marker []byte
	held   []byte
}

func newSplitter(nonce string) *splitter {
	return &splitter{marker: []byte("\036" + nonce + " ")}
}

// split returns the pieces that input completes, and holds back what may be the start of a frame.
func (s *splitter) split(input []byte) []piece {
	var pieces []piece
	text := append(s.held, input...)
	output := func(n int) {
		if n > 0 {
			pieces = append(pieces, piece{data: text[:n:n]})
			text = text[n:]
		}
	}
	for {
		start := bytes.Index(text, s.marker)
		if start < 0 {
			output(len(text) - s.unfinishedMarker(text))
			break
		}
		output(start)
		body := text[len(s.marker):]
		line, _, complete := bytes.Cut(body[:min(len(body), longestFrame)], []byte("\n"))
		if complete {
			word, value, _ := strings.Cut(string(line), " ")
			pieces = append(pieces, piece{word: word, value: value})
			text = body[len(line)+1:]
		} else if len(body) >= longestFrame {
			output(len(s.marker))
		} else {
			break
		}
	}
	s.held = bytes.Clone(text)
	return pieces
}

// unfinishedMarker is the length of the start of a marker at the end of text.
func (s *splitter) unfinishedMarker(text []byte) int {
	tail := text[max(0, len(text)-len(s.marker)):]
	if i := bytes.LastIndexByte(tail, s.marker[0]); i >= 0 && bytes.HasPrefix(s.marker, tail[i:]) {
		return len(tail) - i
	}
	return 0
}
