//go:build linux

package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// WeedVariable names SeaweedFS's program.
const WeedVariable = "ESHOP_TEST_WEED"

// ErrNoWeed is a reason to skip a test.
var ErrNoWeed = errors.New(WeedVariable + " does not name SeaweedFS's weed")

const (
	accessKey = "testbed"
	secretKey = "testbed-secret"
	region    = "us-east-1"
	// identities makes the server check the keys.
	identities = `{"identities": [{"name": "testbed", "credentials": [{"accessKey": "` + accessKey + `", "secretKey": "` + secretKey + `"}], "actions": ["Admin"]}]}`
)

// S3 is a SeaweedFS server on a loopback host of its own. It must be closed.
type S3 struct {
	// Address is the host and port of its S3 endpoint.
	Address string
	// Server may be frozen or killed. Restart replaces it.
	Server *Process
	// Client is for what eshop does not do, such as listing every key.
	Client *s3.Client

	bed       *Bed
	arguments []string
	// port is the first of four. Each has a gRPC port 10000 above it.
	port int
}

// StartS3 keeps the server's data in the folder, and returns once it answers. Until 15 s after a start, the
// server holds up most writes.
func StartS3(ctx context.Context, folder string) (*S3, error) {
	weed := os.Getenv(WeedVariable)
	if weed == "" {
		return nil, ErrNoWeed
	}
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(folder, "identities.json"), []byte(identities), 0o600); err != nil {
		return nil, err
	}
	// Nothing else is on that host. The ports differ between servers all the same, as each names a socket in /tmp.
	host, _, _ := net.SplitHostPort(address)
	port := 11000 + 4*mathrand.IntN(2400)
	s := &S3{Address: fmt.Sprint(host, ":", port), bed: &Bed{Programs: filepath.Dir(weed), Folder: folder}, port: port}
	s.arguments = append([]string{filepath.Base(weed)}, strings.Fields(fmt.Sprintf(`-logtostderr server -dir=. -ip=%s -ip.bind=%[1]s
		-s3.port=%d -master.port=%d -volume.port=%d -filer.port=%d
		-master.telemetry=false -master.raftHashicorp -master.electionTimeout=500ms -master.heartbeatInterval=100ms -master.volumeSizeLimitMB=64
		-volume.max=1000 -volume.minFreeSpace=0 -volume.preStopSeconds=0 -filer -filer.localSocket=filer.sock
		-s3 -s3.config=identities.json -s3.iam=false -s3.port.iceberg=0 -s3.localSocket=s3.sock`, host, port, port+1, port+2, port+3))...)
	s.Client = s3.New(s3.Options{
		BaseEndpoint: new("http://" + s.Address), UsePathStyle: true, Region: region, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	if err := s.Restart(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Restart kills the server if it runs, and starts it on the same data and address.
func (s *S3) Restart(ctx context.Context) error {
	s.bed.Close()
	// A bucket gets one volume of data, and not seven.
	s.Server = s.bed.Start(s.arguments[0], s.arguments[1:], "AWS_EC2_METADATA_DISABLED=true", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1")
	for {
		_, err := s.Client.ListBuckets(ctx, new(s3.ListBucketsInput))
		select {
		case <-s.Server.Ended:
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
			if err == nil {
				return nil
			}
			continue
		}
		return fmt.Errorf("SeaweedFS does not serve:\n%s", s.Server.Log())
	}
}

// Close kills the server.
func (s *S3) Close() {
	s.bed.Close()
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, s.port+i+10000))
	}
}

// NewBucket returns the s3:// path of an empty one. Its name is new, since a process reads the variables once for each bucket.
func (s *S3) NewBucket(ctx context.Context) (string, error) {
	name := "test-" + strings.ToLower(rand.Text()[:10])
	_, err := s.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return "s3://" + name, err
}

// Keys lists every object in a bucket, hidden ones too.
func (s *S3) Keys(ctx context.Context, bucket string) (keys []string, err error) {
	pages := s3.NewListObjectsV2Paginator(s.Client, &s3.ListObjectsV2Input{Bucket: new(strings.TrimPrefix(bucket, "s3://"))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys, nil
}

// S3Env gives the variables that lead a process to the server at the address, and to nothing else, whatever the user has set.
func S3Env(address string) []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://" + address, "AWS_ENDPOINT_URL_S3=http://" + address, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=",
		"AWS_PROFILE=", "AWS_DEFAULT_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=",
	}
}

// UseS3 sets those variables in the test's process, and so in all that it starts.
func UseS3(t *testing.T, address string) {
	for _, variable := range S3Env(address) {
		name, value, _ := strings.Cut(variable, "=")
		Setenv(t, name, value)
	}
}

// Setenv is t.Setenv for a variable that no other test depends on. That one cannot be used in a parallel test.
//
//nolint:usetesting // See above.
func Setenv(t *testing.T, name, value string) {
	before := os.Getenv(name)
	t.Cleanup(func() { _ = os.Setenv(name, before) })
	if err := os.Setenv(name, value); err != nil {
		t.Fatal(err)
	}
}

// ServeS3 starts a server for the length of a test, and points the test's process at it. Without SeaweedFS, it skips the test.
// The test becomes parallel, so that the server warms up while the others run. A package can have only one such test.
func ServeS3(t *testing.T) *S3 {
	t.Helper()
	s, err := StartS3(t.Context(), t.TempDir())
	if errors.Is(err, ErrNoWeed) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	t.Parallel()
	UseS3(t, s.Address)
	return s
}

// Intercept points the test's process at a proxy, for the buckets that it has not yet used. The proxy gives each request
// to handle, which may pass it on to the server.
func (s *S3) Intercept(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) {
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Address})
	server.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	t.Cleanup(proxy.Close)
	UseS3(t, proxy.Listener.Addr().String())
}
