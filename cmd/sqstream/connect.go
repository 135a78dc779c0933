package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go/logging"
)

// localRegion signs requests to an endpoint that is not AWS's, if no region is set.
const localRegion = "us-east-1"

var (
	awsHost      = regexp.MustCompile(`\.(amazonaws\.(com|com\.cn|eu)|api\.aws)$`)
	regionInHost = regexp.MustCompile(`(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.`)
)

// queueRef is what a QUEUE argument says. It has a url or a name.
type queueRef struct {
	url, name       string
	account, region string
	// origin is the scheme and host of a URL that is not AWS's.
	origin string
}

func parseQueue(arg string) (queueRef, error) {
	switch {
	case arn.IsARN(arg):
		parsed, err := arn.Parse(arg)
		if err != nil || parsed.Service != "sqs" {
			return queueRef{}, fmt.Errorf("%q is not the ARN of an SQS queue", arg)
		}
		return queueRef{name: parsed.Resource, account: parsed.AccountID, region: parsed.Region}, nil
	case strings.Contains(arg, "/"):
		u, err := parseHTTP(arg)
		if err != nil {
			return queueRef{}, err
		}
		ref := queueRef{url: strings.TrimSuffix(arg, "/")}
		if !awsHost.MatchString(u.Hostname()) {
			ref.origin = u.Scheme + "://" + u.Host
		} else if match := regionInHost.FindStringSubmatch(u.Hostname()); match != nil {
			ref.region = match[1]
		}
		return ref, nil
	}
	return queueRef{name: arg}, nil
}

func parseHTTP(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("%q is not a URL that starts with http:// or https://", text)
	}
	return u, nil
}

// connect builds a client from the standard AWS configuration, for ref's region if
// it names one.
func connect(ctx context.Context, endpoint string, ref queueRef) (*sqs.Client, error) {
	if _, err := parseHTTP(endpoint); endpoint != "" && err != nil {
		return nil, fmt.Errorf("--endpoint: %w", err)
	}
	// The SDK's log would quote servers unescaped.
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(ref.region), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	api := sqs.NewFromConfig(cfg, func(o *sqs.Options) {
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.BaseEndpoint != nil {
			o.Region = cmp.Or(o.Region, localRegion)
		}
	})
	switch o := api.Options(); {
	case o.BaseEndpoint == nil && ref.origin != "":
		// The SDK ignores the host of a queue's URL, and would ask AWS.
		return nil, fmt.Errorf("%s is not at AWS: pass --endpoint %s", ref.url, ref.origin)
	case o.Region == "":
		return nil, errors.New("no AWS region is set: set AWS_REGION or AWS_PROFILE, or give the queue's URL or ARN")
	}
	// Left to the first request, this would read as a failure of SQS or of EC2.
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("no usable AWS credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (%w)", err)
	}
	return api, nil
}
