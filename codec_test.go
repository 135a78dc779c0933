package sqstream_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/sqstream/sqstream"
)

func TestStringPassesTextThrough(t *testing.T) {
	const text = " héllo\r\n"
	encoded, _ := sqstream.String().Encode(text)
	if decoded, err := sqstream.String().Decode(encoded); encoded != text || decoded != text || err != nil {
		t.Errorf("encoded %q, decoded %q, %v", encoded, decoded, err)
	}
}

func TestBytesAreBase64(t *testing.T) {
	data := []byte{0, 0xff, 0xfe, 'a'}
	encoded, _ := sqstream.Bytes().Encode(data)
	if decoded, err := sqstream.Bytes().Decode(encoded); encoded != "AP/+YQ==" || !bytes.Equal(decoded, data) || err != nil {
		t.Errorf("encoded %q, decoded %q, %v", encoded, decoded, err)
	}
	if _, err := sqstream.Bytes().Decode("not base64!"); err == nil {
		t.Error("decoded text that is not base64")
	}
}

func TestNewCodecNamesAMissingHalf(t *testing.T) {
	reader := sqstream.NewCodec(nil, strconv.Atoi)
	if n, err := reader.Decode("7"); n != 7 || err != nil {
		t.Errorf("Decode = %d, %v", n, err)
	}
	if _, err := reader.Encode(7); err == nil || !strings.Contains(err.Error(), "nil encode") {
		t.Errorf("Encode: %v", err)
	}
	if _, err := sqstream.NewCodec[int](nil, nil).Decode("7"); err == nil || !strings.Contains(err.Error(), "nil decode") {
		t.Errorf("Decode: %v", err)
	}
}

func TestAnS3PointerIsNotTakenForItsPayload(t *testing.T) {
	for _, pointer := range []string{
		`["software.amazon.payloadoffloading.PayloadS3Pointer",{"s3BucketName":"b","s3Key":"k"}]`,
		`[ "com.amazon.sqs.javamessaging.MessageS3Pointer", {"s3BucketName": "b", "s3Key": "k"}]`,
	} {
		for _, err := range []error{decodeErr(sqstream.String(), pointer), decodeErr(sqstream.Bytes(), pointer), decodeErr(sqstream.JSON[[]any](), pointer)} {
			if err == nil || !strings.Contains(err.Error(), "ext/s3offload") {
				t.Errorf("%s: %v", pointer, err)
			}
		}
	}
}

func decodeErr[T any](codec sqstream.Codec[T], body string) error {
	_, err := codec.Decode(body)
	return err
}
