//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func tool(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asTool+"=1")
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAClosedPipeLeavesEveryMessageVisibleOnARealServer(t *testing.T) {
	serve := tool(t, "serve", "--listen", ":0", "--queue", "q", "other.fifo")
	urls, err := serve.StdoutPipe()
	must(t, err)
	must(t, serve.Start())
	url, err := bufio.NewReader(urls).ReadString('\n')
	must(t, err)
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("the queue is at %q", url)
	}
	endpoint := "--endpoint=" + strings.Join(strings.Split(url, "/")[:3], "/")

	send := tool(t, "send", endpoint, strings.TrimSpace(url))
	send.Stdin = strings.NewReader(strings.Repeat("a\n", 25))
	must(t, send.Run())

	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	must(t, reader.Close())
	drain := tool(t, "drain", endpoint, "q")
	drain.Stdout, drain.Stderr = writer, writer
	if err := drain.Run(); drain.ProcessState.ExitCode() != exitFailed {
		t.Errorf("drain ended with %v", err)
	}

	for name, want := range map[string]string{"q": "25 visible, 0 in flight", "other.fifo": "0 visible"} {
		stats, err := tool(t, "stats", endpoint, name).Output()
		must(t, err)
		wantText(t, string(stats), want)
	}
	must(t, serve.Process.Signal(os.Interrupt))
	must(t, serve.Wait())
}
