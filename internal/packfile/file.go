package packfile

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"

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

// marksOfOurs tell a broken document from another tool's template or data, which need not parse.
// They are apart because a pattern that starts with a literal is far quicker to search for.
var marksOfOurs = []*regexp.Regexp{
	regexp.MustCompile(`apiversion["']?\s*:\W*stagecrew`),
	regexp.MustCompile(`kind["']?\s*:\W*(pack|build)\b`),
}

// readFile decodes a file. One that wasn't named by the user is passed over unless it looks like ours.
func readFile(path string, source io.Reader, named bool) *file {
	f := &file{path: path}
	text, problem := readText(source)
	lower := bytes.ToLower(text)
	marked := named || text == nil || slices.ContainsFunc(marksOfOurs, func(mark *regexp.Regexp) bool { return mark.Match(lower) })
	if !marked && !bytes.Contains(lower, []byte("experiences")) && !bytes.Contains(lower, []byte("stagecrew")) {
		return f
	}
	var roots []*yaml.Node
	if problem == nil {
		roots, problem = parse(path, text)
	}
	for _, root := range unwrap(roots) {
		if isOurs(root) {
			f.drafts = append(f.drafts, decodeDocument(path, root))
		} else {
			f.foreign = append(f.foreign, root.Line)
		}
	}
	if marked || len(f.drafts) > 0 {
		f.problem = problem
	}
	return f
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
