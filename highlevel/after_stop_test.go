package highlevel_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/highlevel"
	"github.com/sqstream/sqstream/sqstest"
)

func TestAMessageGivenBackAfterStopIsNotHiddenByTheStreamsPoll(t *testing.T) {
	for _, nack := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			server := sqstest.NewServer(sqstest.WithLatency(10 * time.Millisecond))
			url := server.CreateQueue("q", nil)
			server.Put(url, sqstest.Message{Body: "a"})
			client, err := highlevel.New(server.Client(), url, sqstream.String())
			if err != nil {
				t.Fatal(err)
			}
			msgs, stop := client.Reads(t.Context())
			m := <-msgs
			time.Sleep(time.Second)
			if err := stop(); err != nil || server.Depth(url).Polls == 0 {
				t.Fatalf("stop: %v, with %+v", err, server.Depth(url))
			}
			if nack {
				if err := client.Nack(t.Context(), m, 0); err != nil {
					t.Error(err)
				}
				time.Sleep(time.Second)
			}
			if err := client.Close(t.Context()); err != nil || server.Depth(url).Visible != 1 || m.Settled() != nack {
				t.Errorf("nack %v: Close: %v, with %+v", nack, err, server.Depth(url))
			}
		})
	}
}
