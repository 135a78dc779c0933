package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func checkProbe(t *testing.T, stats func() highlevel.Stats, status int, text string) {
	t.Helper()
	reply := httptest.NewRecorder()
	probeHandler(stats)(reply, nil)
	if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		t.Errorf("got %d %q, want %d %q", reply.Code, reply.Body, status, text)
	}
}

func TestProbeFollowsARealClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := sqstest.NewServer()
		url := srv.CreateQueue("orders", nil)
		client, err := highlevel.New(srv.Client(), url, sqstream.String(),
			highlevel.WithHandlerTimeout(time.Minute), highlevel.WithOnError(func(error) {}))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close(context.Background())
		checkProbe(t, client.Stats, http.StatusServiceUnavailable, "not consuming")

		unstick := make(chan struct{})
		defer close(unstick)
		go func() {
			err := client.ConsumeGroups(t.Context(), 1, func(context.Context, *sqstream.Message[string]) error {
				<-unstick
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		}()
		time.Sleep(2 * patience)
		checkProbe(t, client.Stats, http.StatusOK, "ok")

		endOutage := srv.Inject(func(sqstest.Request) sqstest.Fault { return sqstest.Fault{Err: sqstest.ErrInternal} })
		time.Sleep(patience / 2)
		checkProbe(t, client.Stats, http.StatusOK, "ok")
		time.Sleep(patience)
		checkProbe(t, client.Stats, http.StatusServiceUnavailable, "receives have been failing")
		endOutage()
		time.Sleep(time.Minute)
		checkProbe(t, client.Stats, http.StatusOK, "ok")

		srv.Put(url, sqstest.Message{Body: "sticks"})
		time.Sleep(2 * time.Minute)
		checkProbe(t, client.Stats, http.StatusServiceUnavailable, "ignored their timeout")
	})
}

func TestProbeTellsSilentFromBusy(t *testing.T) {
	s := highlevel.Stats{Consumers: 1, LastReceive: time.Now().Add(-2 * patience)}
	stats := func() highlevel.Stats { return s }
	checkProbe(t, stats, http.StatusServiceUnavailable, "no answer from SQS")
	s.InFlight = 1
	checkProbe(t, stats, http.StatusOK, "ok")
}
