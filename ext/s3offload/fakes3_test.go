package s3offload_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// fakeS3 serves the real SDK in memory. Objects are named "bucket/key".
type fakeS3 struct {
	// intercept, if set, may answer in the fake's place. n counts that method's requests.
	intercept func(r *http.Request, n int) (*http.Response, error)

	mu       sync.Mutex
	objects  map[string][]byte
	requests map[string]int
}

func newFakeS3() *fakeS3 {
	return &fakeS3{objects: map[string][]byte{}, requests: map[string]int{}}
}

// client does not retry, so that every retry seen is the package's own.
func (f *fakeS3) client() *s3.Client {
	return s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1"), UsePathStyle: true,
		HTTPClient: f, Credentials: aws.AnonymousCredentials{}, Retryer: aws.NopRetryer{},
	})
}

func (f *fakeS3) Do(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	f.requests[r.Method]++
	n := f.requests[r.Method]
	f.mu.Unlock()
	if f.intercept != nil {
		if response, err := f.intercept(r, n); response != nil || err != nil {
			return response, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	name := strings.TrimPrefix(r.URL.Path, "/")
	switch r.Method {
	case http.MethodPut:
		data := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, data); err != nil {
			return nil, err
		}
		f.objects[name] = data
	case http.MethodDelete:
		delete(f.objects, name)
	case http.MethodGet:
		data, ok := f.objects[name]
		if !ok {
			return failure(http.StatusNotFound, "NoSuchKey"), nil
		}
		response := reply(bytes.NewReader(data))
		response.ContentLength = int64(len(data))
		response.Header.Set("Content-Length", strconv.Itoa(len(data)))
		return response, nil
	}
	return reply(http.NoBody), nil
}

func (f *fakeS3) count(method string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests[method]
}

func (f *fakeS3) stored() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.objects)
}

// reply is a success that does not say how long it is.
func reply(body io.Reader) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: -1, Body: io.NopCloser(body)}
}

func failure(status int, code string) *http.Response {
	w := httptest.NewRecorder()
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>as scripted</Message></Error>", code)
	return w.Result()
}
