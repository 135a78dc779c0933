package docs_test

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestGoCompiles builds every Go block. One that starts with a package clause is
// a whole file. A page's other blocks are top-level declarations, which make one
// file together and get their imports from importPaths.
func TestGoCompiles(t *testing.T) {
	var files []string
	paths := importPaths(t)
	for _, p := range readPages(t) {
		files = append(files, goFiles(t, p, paths)...)
	}
	if out, err := build(t, files); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestMistakesAreReportedAtTheirLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "broken.md")
	write(t, path, strings.ReplaceAll(`# Broken
~~~go
var fine = time.Second
~~~
~~~go
var _ = sqstream.Missing(fine)
~~~
~~~go
package main

func main() { fmt.Println("a whole file gets no imports") }
~~~
`, "~", "`"))

	out, err := build(t, goFiles(t, readPage(t, path), importPaths(t)))
	for _, want := range []string{"broken.md:6: undefined: sqstream.Missing", "broken.md:11: undefined: fmt"} {
		if err == nil || !strings.Contains(out, want) {
			t.Errorf("got %v, without %q:\n%s", err, want, out)
		}
	}
}

// goFiles returns the source files that a page stands for.
func goFiles(t *testing.T, p page, paths map[string]string) (files []string) {
	t.Helper()
	var declarations strings.Builder
	for _, b := range p.goBlocks {
		code := fmt.Sprintf("//line %s:%d\n%s", absolute(t, p.path), b.line, b.code)
		if _, err := parser.ParseFile(token.NewFileSet(), "", code, parser.PackageClauseOnly); err == nil {
			files = append(files, code)
		} else {
			declarations.WriteString(code)
		}
	}
	if declarations.Len() == 0 {
		return files
	}
	const clause = "package page\n"
	file, err := parser.ParseFile(token.NewFileSet(), "", clause+declarations.String(), 0)
	if err != nil {
		t.Errorf("a Go block must be a whole file or top-level declarations: %v", err)
		return files
	}
	return append(files, clause+importsOf(file, paths)+declarations.String())
}

// build compiles each file as a package of this module. An overlay places them
// there, so nothing is written to the checkout.
func build(t *testing.T, files []string) (output string, _ error) {
	t.Helper()
	dir := t.TempDir()
	overlay := filepath.Join(dir, "overlay.json")
	args := []string{"build", "-buildvcs=false", "-overlay", overlay, "-o", os.DevNull}
	replace := map[string]string{}
	for i, code := range files {
		name := fmt.Sprint("snippet", i)
		source := filepath.Join(dir, name+".go")
		write(t, source, code)
		replace[absolute(t, filepath.Join(name, "snippet.go"))] = source
		args = append(args, "./"+name)
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		t.Fatal(err)
	}
	write(t, overlay, string(encoded))
	out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	return string(out), err
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	abs, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return abs
}
