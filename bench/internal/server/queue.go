package server

import (
	"crypto/tls"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"

	"github.com/sqstream/sqstream/bench/internal/work"
	"github.com/sqstream/sqstream/sqstest"
)

// Jitter is the largest share by which a round trip is lengthened.
const Jitter = 0.4

// A queue is one run's SQS.
type queue struct {
	load     work.Load
	template work.Order
	addr     Address
	sqs      *sqstest.Server
	https    *http.Server
	closed   chan struct{}
}

func openQueue(l work.Load) (*queue, error) {
	q := &queue{
		load: l, template: work.Template(l.Size), closed: make(chan struct{}),
		sqs: sqstest.NewServer(sqstest.WithLatency(l.RoundTrip), sqstest.WithJitter(Jitter)),
	}
	name := "orders"
	if l.Groups > 0 {
		name += ".fifo"
	}
	inMemory, err := url.Parse(q.sqs.CreateQueue(name, nil))
	if err != nil {
		return nil, err
	}
	if err := q.listen(); err != nil {
		return nil, err
	}
	q.addr.QueueURL = q.addr.Endpoint + inMemory.Path
	if l.Kind == work.Drain || l.Kind == work.Inspect {
		for i := range l.Messages() {
			q.put(i)
		}
	}
	return q, nil
}

// listen serves HTTP/1.1 only, as SQS does. Session tickets are on by default.
func (q *queue) listen() error {
	certificate, err := selfSigned()
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{certificate},
		NextProtos:   []string{"http/1.1"},
	})
	if err != nil {
		return err
	}
	q.addr.Endpoint = "https://" + listener.Addr().String()
	q.addr.Certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})
	// Clients abandon handshakes as a matter of course, which net/http would log.
	q.https = &http.Server{Handler: q.sqs, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	go func() { _ = q.https.Serve(listener) }() // until close
	return nil
}

// put enqueues message i.
func (q *queue) put(i int) {
	m := sqstest.Message{Body: string(q.body(i))}
	if q.load.Groups > 0 {
		m.GroupID = "customer-" + strconv.Itoa(i%q.load.Groups)
	}
	q.sqs.Put(q.addr.QueueURL, m)
}

func (q *queue) body(i int) []byte {
	if !q.load.Packed {
		return work.Encode(q.template.Numbered(i))
	}
	first := i * q.load.PerMessage()
	orders := make([]work.Order, min(q.load.PerMessage(), q.load.Records-first))
	for j := range orders {
		orders[j] = q.template.Numbered(first + j)
	}
	return work.Encode(orders)
}

func (q *queue) held() int {
	d := q.sqs.Depth(q.addr.QueueURL)
	return d.Visible + d.InFlight + d.Delayed
}

func (q *queue) close() {
	close(q.closed)
	_ = q.https.Close()
}
