package lowlevel_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sqstream/sqstream/lowlevel"
	"github.com/sqstream/sqstream/sqstest"
)

const burst = 40

// connectionsForTwoBursts makes two rounds of requests that are all open at once,
// over TLS that only the caller's settings can trust, and counts the connections.
func connectionsForTwoBursts(t *testing.T, configure func(*http.Transport)) int {
	queues := sqstest.NewServer()
	queues.CreateQueue("q", nil)
	var arrived atomic.Pointer[sync.WaitGroup]
	queues.Inject(func(sqstest.Request) sqstest.Fault {
		all := arrived.Load()
		all.Done()
		all.Wait()
		return sqstest.Fault{}
	})
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(queues)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()

	httpClient := awshttp.NewBuildableClient().WithTransportOptions(configure, func(t *http.Transport) {
		t.TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	})
	api := sqs.New(sqs.Options{Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: httpClient, Credentials: credentials.NewStaticCredentialsProvider("id", "secret", "")})
	c := lowlevel.New(api)
	defer c.Close()
	for range 2 {
		var all, calls sync.WaitGroup
		all.Add(burst)
		arrived.Store(&all)
		for range burst {
			calls.Go(func() { must(c.GetQueueURL(t.Context(), "q", "")) })
		}
		calls.Wait()
	}
	if own := api.Options().HTTPClient.(*awshttp.BuildableClient).GetTransport(); own.MaxIdleConnsPerHost > 10 || own.TLSClientConfig.ClientSessionCache != nil {
		t.Error("the caller's client was changed")
	}
	return int(connections.Load())
}

func TestTheDefaultPoolIsEnlarged(t *testing.T) {
	if n := connectionsForTwoBursts(t, func(*http.Transport) {}); n > burst+burst/4 {
		t.Errorf("%d connections for %d requests at a time", n, burst)
	}
}

func TestAPoolThatTheCallerChoseIsKept(t *testing.T) {
	if n := connectionsForTwoBursts(t, func(t *http.Transport) { t.MaxIdleConnsPerHost = 1 }); n < 2*burst-burst/4 {
		t.Errorf("%d connections, so more than one was kept idle", n)
	}
}
