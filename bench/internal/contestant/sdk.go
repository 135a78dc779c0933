package contestant

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// largePool is more connections than any peer opens.
const largePool = 4096

// Environment returns the environment for a contestant's process: this one's,
// without its AWS, proxy and garbage-collector settings, and trusting the
// certificate in the file caBundle.
func Environment(caBundle string) []string {
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		return strings.HasPrefix(name, "AWS_") || strings.HasSuffix(name, "_PROXY") || name == "GOGC" || name == "GOMEMLIMIT"
	})
	return append(env, "AWS_CA_BUNDLE="+caBundle, "AWS_EC2_METADATA_DISABLED=true")
}

func newSDKClient(ctx context.Context, name Name, endpoint string) (*sqs.Client, error) {
	opts := []func(*config.LoadOptions) error{
		config.WithRegion("us-east-1"),
		config.WithBaseEndpoint(endpoint),
		config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider("bench", "bench", "")),
		config.WithSharedConfigFiles([]string{}),
		config.WithSharedCredentialsFiles([]string{}),
	}
	if name == GocloudPlus || name == Expert {
		opts = append(opts, config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = largePool, largePool
		})))
	}
	cfg, err := config.LoadDefaultConfig(ctx, opts...)
	if err != nil {
		return nil, err
	}
	return sqs.NewFromConfig(cfg), nil
}
