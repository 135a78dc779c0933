// Package docs_test checks the README and the pages of this directory.
package docs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// page is a Markdown file, split at its code fences.
type page struct {
	path     string
	prose    []string // the lines outside code blocks
	goBlocks []block
}

type block struct {
	line int // of the code's first line
	code string
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.FromSlash(pattern))
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, matches...)
	}
	return paths
}

func readPages(t *testing.T) (pages []page) {
	t.Helper()
	for _, path := range glob(t, "../README.md", "*.md") {
		pages = append(pages, readPage(t, path))
	}
	if len(pages) == 0 {
		t.Fatal("found no pages")
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := page{path: path}
	var open *block
	var language string
	for i, line := range strings.Split(string(text), "\n") {
		info, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open, language = &block{line: i + 2}, info
		case fence:
			if language == "go" {
				p.goBlocks = append(p.goBlocks, *open)
			}
			open = nil
		case open != nil:
			open.code += line + "\n"
		default:
			p.prose = append(p.prose, line)
		}
	}
	if open != nil {
		t.Fatalf("%s:%d: the code block is never closed", path, open.line-1)
	}
	return p
}
