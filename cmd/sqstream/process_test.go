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

// serve starts the tool's server, and returns the URL of its queue q and the flag that reaches it.
func serve(t *testing.T) (url, endpoint string) {
	server := tool(t, "serve", "--listen", ":0", "--queue", "q", "other.fifo")
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	urls, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() {
		if err := server.Wait(); !server.ProcessState.Success() {
			t.Errorf("serve ended with %v", err)
		}
	})
	url, err = bufio.NewReader(urls).ReadString('\n')
	must(t, err)
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("the queue is at %q", url)
	}
	return strings.TrimSpace(url), "--endpoint=" + strings.Join(strings.Split(url, "/")[:3], "/")
}

func TestAClosedOutputLeavesEveryMessageVisibleOnARealServer(t *testing.T) {
	url, endpoint := serve(t)
	send := tool(t, "send", endpoint, url)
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

	closed := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `"$@" >&-`, "sh"}, drain.Args...)...)
	closed.Env = drain.Env
	said, _ := closed.CombinedOutput()
	wantText(t, string(said), "standard output is closed")

	for name, want := range map[string]string{"q": "25 visible, 0 in flight", "other.fifo": "0 visible"} {
		stats, err := tool(t, "stats", endpoint, name).Output()
		must(t, err)
		wantText(t, string(stats), want)
	}
	must(t, tool(t, "drain", endpoint, "q").Run()) // To /dev/null, on purpose.
}

func TestEachServerHasItsOwnMessageIDs(t *testing.T) {
	firstID := func() string {
		url, endpoint := serve(t)
		send := tool(t, "send", endpoint, url)
		send.Stdin = strings.NewReader("a")
		must(t, send.Run())
		line, err := tool(t, "peek", endpoint, url, "--limit=1", "--json").Output()
		must(t, err)
		r, err := decodeRecord(line)
		must(t, err)
		return r.ID
	}
	if id := firstID(); id == firstID() {
		t.Errorf("two servers gave out %s", id)
	}
}
