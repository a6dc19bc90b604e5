package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// outagePatience is how long a request is repeated once the server has been seen to work. It outlasts a restart.
	outagePatience = time.Minute
	// Until then a fault is most likely in the settings, so a request has startPatience, and each attempt startTimeout.
	startPatience = time.Second
	startTimeout  = 8 * time.Second
	firstPause    = 50 * time.Millisecond
	longestPause  = 2 * time.Second
)

// waiter is how a process waits for an outage to pass.
type waiter struct {
	stopping <-chan struct{}
	warn     func(string)
}

var waiting atomic.Pointer[waiter]

// WaitForOutages makes requests warn of an outage that they wait for, and stop waiting once ctx has ended. It holds for
// the whole process. Requests take no context of their own, as those of a worker that is stopping must still be made.
func WaitForOutages(ctx context.Context, warn func(string)) { waiting.Store(&waiter{ctx.Done(), warn}) }

var (
	errNoCredentials = errors.New("no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	errReplaced      = errors.New("the object was replaced while it was being read")
)

// request runs an attempt on the path's bucket and key until no passing fault ends it. Repeating it must be harmless.
func request(operation, path string, attempt func(ctx context.Context, b *bucket, key *string) error) error {
	b, err := bucketOf(path)
	if err == nil {
		_, key := split(path)
		err = b.persist(func(ctx context.Context) error { return attempt(ctx, b, &key) })
	}
	if err != nil {
		return &fs.PathError{Op: operation, Path: path, Err: err}
	}
	return nil
}

// defeat is a request's failure for an outage that has outlasted its patience.
type defeat struct {
	at  time.Time
	err error
}

func (b *bucket) persist(attempt func(context.Context) error) error {
	b.slots <- struct{}{}
	defer func() { <-b.slots }()
	// The requests that have been queueing, and those that clean up, must not each wait as long again.
	last := b.lastDefeat.Load()
	if last != nil && time.Since(last.at) < startPatience {
		return last.err
	}
	var firstFailure time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := b.try(attempt)
		if err == nil || !isPassing(err) {
			b.isUp.Store(true)
			b.hasWarned.Store(false)
			return b.explain(err)
		}
		// A slow upload may have been under way for long before the outage.
		if firstFailure.IsZero() && b.isUp.Load() {
			firstFailure = time.Now()
		}
		firstFailure = cmp.Or(firstFailure, began)
		if !b.mayWait(time.Since(firstFailure), err) {
			b.isUp.Store(false)
			b.lastDefeat.Store(&defeat{time.Now(), b.explain(err)})
			return b.explain(err)
		}
		time.Sleep(pause/2 + rand.N(pause/2))
	}
}

// mayWait reports whether a request that has been failing for that long should be tried again.
func (b *bucket) mayWait(waited time.Duration, cause error) bool {
	if waited < startPatience {
		return true
	}
	process := cmp.Or(waiting.Load(), &waiter{warn: func(string) {}})
	select {
	case <-process.stopping:
		return false
	default:
	}
	if !b.isUp.Load() || waited >= outagePatience {
		return false
	}
	if !b.hasWarned.Swap(true) {
		process.warn(fmt.Sprintf("%v; trying again for %s", b.explain(cause), outagePatience))
	}
	return true
}

func (b *bucket) try(attempt func(context.Context) error) error {
	if _, err := b.client.Options().Credentials.Retrieve(context.Background()); err != nil {
		// The outer errors may quote what a credential process has printed.
		return fmt.Errorf("%w (%s)", errNoCredentials, rootCause(err).Error())
	}
	if b.isUp.Load() {
		return attempt(context.Background())
	}
	// A response's body may be read after the attempt, so the context ends only if the attempt itself takes too long.
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(startTimeout, cancel).Stop()
	err := attempt(ctx)
	if err != nil && ctx.Err() != nil {
		return os.ErrDeadlineExceeded
	}
	return err
}

// answerTo returns the status and the error code of the server's answer. The status is 0 if there was none.
func answerTo(err error) (status int, code string) {
	response, hasResponse := errors.AsType[*smithyhttp.ResponseError](err)
	api, hasCode := errors.AsType[smithy.APIError](err)
	if !hasResponse || !hasCode {
		return 0, ""
	}
	return response.HTTPStatusCode(), api.ErrorCode()
}

// isPassing reports whether err is what a restart, an overload or a broken link causes.
func isPassing(err error) bool {
	status, code := answerTo(err)
	switch status {
	case 0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return status >= http.StatusInternalServerError || code == "RequestTimeout" || code == "InternalError" || code == "SlowDown"
}

// storeFault is the server's answer to a request that it did not carry out. The status is 0 if none came.
type storeFault struct {
	status int
	text   string
}

func (f storeFault) Error() string { return f.text }

// IsStoreFault reports whether err comes from an object store that is down or refuses, and so says nothing about the file.
func IsStoreFault(err error) bool {
	_, isFault := errors.AsType[storeFault](err)
	return isFault
}

func hasStatus(err error, status int) bool {
	fault, isFault := errors.AsType[storeFault](err)
	return isFault && fault.status == status
}

// explain names the cause in a few words. It drops the library's error, whose text has the key, which may hold a
// subscriber's id, and whose chain would pass for a fault of the bus's connection.
func (b *bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	status, code := answerTo(err)
	text := fmt.Sprintf("the S3 server answered %d (%s)", status, code)
	switch {
	case errors.Is(err, errNoCredentials):
		text = err.Error()
	case status == 0:
		text = fmt.Sprintf("the S3 server %s does not answer: %v", b.server(), rootCause(err))
	case code == "NoSuchBucket":
		text = fmt.Sprintf("the S3 server %s has no bucket %s", b.server(), *b.name)
	case code == "NoSuchKey":
		return fs.ErrNotExist
	case code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" || code == "ExpiredToken" || code == "InvalidToken":
		text = fmt.Sprintf("the S3 server %s does not accept the AWS keys (%s)", b.server(), code)
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		text = fmt.Sprintf("bucket %s is not in region %s; set AWS_REGION", *b.name, b.client.Options().Region)
	case code == "AccessDenied" || code == "Forbidden":
		text = fmt.Sprintf("the S3 server %s denies these AWS keys access to bucket %s", b.server(), *b.name)
	}
	return storeFault{status, text}
}

// server leaves out any password that the endpoint holds.
func (b *bucket) server() string {
	endpoint := b.client.Options().BaseEndpoint
	if endpoint == nil {
		return "of AWS"
	}
	parsed, _ := url.Parse(*endpoint) // checkEndpoint has passed it.
	return "at " + parsed.Host
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
