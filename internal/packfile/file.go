package packfile

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxFileBytes bounds the time and memory that one file can take.
const maxFileBytes = 16 << 20

// file is a YAML or JSON file that may hold documents.
type file struct {
	path   string
	drafts []*draft
	// foreign holds the lines at which other tools' documents start.
	foreign []int
	// problem says why the file, or the rest of it, couldn't be read.
	problem *Problem
}

// meantForUs tells a broken document from another tool's template or data, which need not parse.
var meantForUs = regexp.MustCompile(`stagecrew\.dev/v|kind["']?\s*:\s*["']?(pack|build)\b`)

// readFile decodes a file. One that wasn't named by the user is passed over unless it looks like ours.
func readFile(path string, source io.Reader, named bool) *file {
	f := &file{path: path}
	text, problem := readText(source)
	if !named && text != nil && !mentionsUs(text) {
		return f
	}
	var roots []*yaml.Node
	if problem == nil {
		roots, problem = parse(path, text)
	}
	f.problem = problem
	for _, root := range unwrap(roots) {
		if isOurs(root) {
			f.drafts = append(f.drafts, decodeDocument(path, root))
		} else {
			f.foreign = append(f.foreign, root.Line)
		}
	}
	return f
}

func mentionsUs(text []byte) bool {
	text = bytes.ToLower(text)
	// The pattern is slow on large files, most of which have neither word.
	return (bytes.Contains(text, []byte("apiversion")) || bytes.Contains(text, []byte("kind"))) && meantForUs.Match(text)
}

// readText returns nil only if the source can't be read.
func readText(source io.Reader) ([]byte, *Problem) {
	data, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if err != nil {
		return nil, &Problem{Message: cause(err)}
	}
	var tooLarge *Problem
	if len(data) > maxFileBytes {
		tooLarge = &Problem{Message: fmt.Sprintf("the file is larger than the limit of %d MiB", maxFileBytes>>20)}
		data = data[:1<<16]
	}
	text, problem := toText(data)
	if tooLarge != nil {
		problem = tooLarge
	}
	return append([]byte{}, text...), problem
}
