package storage

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	// defaultRegion is what servers other than Amazon's accept.
	defaultRegion = "us-east-1"
	// maxRequests is how many requests a process has on their way to one bucket, however many partitions it serves.
	maxRequests = 32
	dialTimeout = 5 * time.Second
	// silenceTimeout ends a request on which no byte has moved either way. A slow link may take as long as it needs.
	silenceTimeout = 20 * time.Second
)

// bucket is a process's connection to one.
type bucket struct {
	name   *string
	client *s3.Client
	// slots holds a token for each request that is on its way.
	slots chan struct{}
	// isUp means that the server has answered, and has not been given up on since.
	isUp atomic.Bool
	// hasWarned means that the outage in hand has been warned of.
	hasWarned  atomic.Bool
	lastDefeat atomic.Pointer[defeat]
}

// buckets holds, by name, what connects to each bucket once. Nothing of AWS is looked at until a path needs it.
var buckets sync.Map

func bucketOf(path string) (*bucket, error) {
	if err := Check(path); err != nil {
		return nil, err
	}
	name, _ := split(path)
	once, _ := buckets.LoadOrStore(name, sync.OnceValues(func() (*bucket, error) { return connect(name) }))
	return once.(func() (*bucket, error))()
}

func connect(name string) (*bucket, error) {
	transport := awshttp.NewBuildableClient().WithReadTimeout(0).WithTransportOptions(func(t *http.Transport) {
		t.DialContext, t.MaxIdleConnsPerHost = dial, maxRequests
	})
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}),
		config.WithDefaultRegion(defaultRegion))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings cannot be used: %w", err)
	}
	client := s3.NewFromConfig(settings, func(options *s3.Options) {
		// The library's retries end at a response's headers, and are too few for an outage.
		options.Retryer = aws.NopRetryer{}
		if options.BaseEndpoint != nil {
			// Other servers seldom have a host name for each bucket, and many refuse Amazon's newer checksums.
			options.UsePathStyle = true
			options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})
	if err := checkEndpoint(client.Options().BaseEndpoint); err != nil {
		return nil, err
	}
	return &bucket{name: &name, client: client, slots: make(chan struct{}, maxRequests)}, nil
}

// checkEndpoint comes before any request, as the library's refusal quotes the endpoint with any password in it.
func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	parsed, err := url.Parse(*endpoint)
	if err != nil || parsed.Host == "" || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return storeFault{text: "the S3 server in AWS_ENDPOINT_URL must be like https://HOST:PORT"}
	}
	return nil
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails after silenceTimeout. The library's own timeout counts only reads, so it would end a long upload.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(into []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout)) // It fails only on a closed connection, as the read then does.
	return c.Conn.Read(into)
}

func (c watchedConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout))
	return c.Conn.Write(data)
}
