package lowlevel

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// idleConnections is above the requests that one client has open at once, so
	// that no connection is closed only to be dialled again.
	idleConnections = 1024
	// bufferSize holds a whole batch of ordinary messages. Beyond 16 KiB it trades memory
	// for processor time: the SDK makes much garbage, and a busy process with a small
	// heap collects less often for each connection's buffers.
	bufferSize = 64 << 10
)

// pool is a copy of the SDK's HTTP client that keeps more idle connections. The
// SDK's type cannot close its connections, so the pool keeps track of them.
type pool struct {
	mu       sync.Mutex
	original *awshttp.BuildableClient
	larger   *awshttp.BuildableClient // nil if the caller chose the limits
	conns    map[*pooledConn]struct{}
	closed   bool
}

// install is a per-call option. It reads the caller's HTTP client from the call's
// own options, and so works through any wrapper around the SDK client.
func (p *pool) install(o *sqs.Options) {
	client, ok := o.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.original == nil {
		p.original = client
		t := client.GetTransport()
		if t.MaxIdleConnsPerHost == awshttp.DefaultHTTPTransportMaxIdleConnsPerHost && t.MaxIdleConns == awshttp.DefaultHTTPTransportMaxIdleConns {
			p.larger = client.WithTransportOptions(p.enlarge)
			p.conns = make(map[*pooledConn]struct{})
		}
	}
	if client == p.original && p.larger != nil && !p.closed {
		o.HTTPClient, o.APIOptions = p, append(o.APIOptions, addExposeBody)
	}
}

func (p *pool) enlarge(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	t.ReadBufferSize, t.WriteBufferSize = max(t.ReadBufferSize, bufferSize), max(t.WriteBufferSize, bufferSize)
	if t.TLSClientConfig != nil && t.TLSClientConfig.ClientSessionCache == nil {
		t.TLSClientConfig.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	}
	if dial := t.DialContext; dial != nil {
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return p.track(conn)
		}
	}
}

// Do sends req with its body in a reader that net/http knows to be in memory, so that
// the headers and the body leave in one write instead of two.
func (p *pool) Do(req *http.Request) (*http.Response, error) {
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return nil, err
		}
		req.Body, req.GetBody = body, nil
	}
	return p.larger.Do(req)
}

// exposeBody is the last middleware. It lets Do reach the body, which the SDK is about
// to hide in a reader of its own.
var exposeBody = middleware.DeserializeMiddlewareFunc("sqstream.ExposeBody",
	func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		if req, ok := in.Request.(*smithyhttp.Request); ok {
			if body, ok := req.GetStream().(*bytes.Reader); ok {
				req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(*body)), nil }
			}
		}
		return next.HandleDeserialize(ctx, in)
	})

func addExposeBody(stack *middleware.Stack) error {
	return stack.Deserialize.Add(exposeBody, middleware.After)
}

func (p *pool) track(conn net.Conn) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		conn.Close()
		return nil, net.ErrClosed
	}
	c := &pooledConn{conn, p}
	p.conns[c] = struct{}{}
	return c, nil
}

func (p *pool) close() {
	p.mu.Lock()
	conns := p.conns
	p.conns, p.closed = nil, true
	p.mu.Unlock()
	for c := range conns {
		c.Conn.Close()
	}
}

type pooledConn struct {
	net.Conn
	pool *pool
}

func (c *pooledConn) Close() error {
	c.pool.mu.Lock()
	delete(c.pool.conns, c)
	c.pool.mu.Unlock()
	return c.Conn.Close()
}
