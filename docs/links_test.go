package docs_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeSpan    = regexp.MustCompile("`[^`]*`")
	linkTarget  = regexp.MustCompile(`(?:\]\(|^\[[^\]]+\]: +|(?:src|href)=")([^\s)"]+)`)
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestRelativeLinksResolve(t *testing.T) {
	for _, p := range readPages(t) {
		for _, problem := range brokenLinks(t, p) {
			t.Errorf("%s: %v", p.path, problem)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	write(t, path, "## A `stop`, again\n"+
		"[a](page.md) [b](#a-stop-again) [c](https://example.com) `f[T](x)`\n"+
		"[d](gone.md) [e](page.md#gone)\n")

	got := brokenLinks(t, readPage(t, path))
	if len(got) != 2 || !strings.Contains(got[0].Error(), "gone.md") || !strings.Contains(got[1].Error(), "#gone") {
		t.Errorf("got %v, want the last two links", got)
	}
}

func brokenLinks(t *testing.T, p page) (problems []error) {
	for _, line := range p.prose {
		for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "code"), -1) {
			if err := follow(t, p, match[1]); err != nil {
				problems = append(problems, fmt.Errorf("link to %s: %w", match[1], err))
			}
		}
	}
	return problems
}

func follow(t *testing.T, from page, target string) error {
	link, err := url.Parse(target)
	if err != nil || link.IsAbs() {
		return err
	}
	path := from.path
	if link.Path != "" {
		path = filepath.Join(filepath.Dir(path), link.Path)
	}
	if _, err := os.Stat(path); err != nil || link.Fragment == "" || filepath.Ext(path) != ".md" {
		return err
	}
	if have := anchors(readPage(t, path)); !slices.Contains(have, link.Fragment) {
		return fmt.Errorf("no such heading among %v", have)
	}
	return nil
}

// anchors returns the fragments that GitHub makes of a page's headings.
func anchors(p page) (fragments []string) {
	for _, line := range p.prose {
		if match := heading.FindStringSubmatch(line); match != nil {
			words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
			fragments = append(fragments, strings.ReplaceAll(words, " ", "-"))
		}
	}
	return fragments
}
