package sqstest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// Client returns a new client of the real SDK that is wired to s in memory. It
// has static credentials and the default retryer, opens no sockets, and reads
// nothing from the environment. To change it, build another from its options:
//
//	sqs.New(srv.Client().Options(), func(o *sqs.Options) { o.Retryer = aws.NopRetryer{} })
func (s *Server) Client() *sqs.Client {
	return sqs.New(sqs.Options{
		Region:       region,
		BaseEndpoint: new(memoryOrigin),
		HTTPClient:   memoryClient{s},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "sqstest", SecretAccessKey: "sqstest"}, nil
		}),
	})
}

// memoryClient serves each request on its caller's goroutine.
type memoryClient struct{ server *Server }

func (m memoryClient) Do(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	resp := &http.Response{Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Request: r}
	err := m.server.exchange(r, memoryOrigin, resp.Header, func(status int, body []byte) {
		resp.StatusCode = status
		resp.Status = strconv.Itoa(status) + " " + http.StatusText(status)
		resp.ContentLength = int64(len(body))
		resp.Body = io.NopCloser(bytes.NewReader(bytes.Clone(body)))
	})
	if err != nil {
		return nil, err
	}
	return resp, nil
}
