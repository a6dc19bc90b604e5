// Package bus is a connection to one namespace on NATS JetStream: its streams, and ordered reads and safe writes that
// outlast a lost server. The packages under it build consumer groups, checkpoints and exactly-once output on that.
// Of eshop it imports only schemas and snapshot.
package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"eshop/schemas"
)

// Config says where a namespace is, and how to make it if it is not there.
type Config struct {
	// URL names one server, or several with commas between.
	URL       string
	Namespace schemas.Namespace
	Access    Access
	// Retention is the size of the report streams together, in bytes. Zero leaves it as it is, or makes it DefaultRetention.
	Retention int64
	// Replicas is for a new namespace. Zero means three in a cluster.
	Replicas int
	// Layout is for a new namespace, with zero for a default. One that exists must have the rest, or a multiple of the Shards.
	Layout schemas.Layout
	// MustExist gives ErrNoNamespace in place of making one.
	MustExist bool
	// IsReplay is for a namespace that no outsider writes to, so that no storage is set aside for one.
	IsReplay bool
}

// ErrNoNamespace is for a command that only looks.
var ErrNoNamespace = errors.New("the server has no such namespace")

// Access names the files that let a client in. A URL can hold a user and a password.
type Access struct {
	Credentials, NKey, Token string
	CA, Certificate, Key     string
	// Domain is no file, but the JetStream domain that has the streams, such as that of a leaf node's hub. Empty means the server's own.
	Domain string
}

// Bus is a connection to one namespace. It is safe for concurrent use.
type Bus struct {
	Namespace schemas.Namespace
	Layout    schemas.Layout
	// RetryTimeout is how long a producer or a draining worker keeps trying a server that does not answer.
	RetryTimeout time.Duration

	Conn      *nats.Conn
	JetStream jetstream.JetStream
	Streams   map[schemas.Topic][]jetstream.Stream
	models    jetstream.ObjectStore
	Logger    zerolog.Logger
	// ConnectionID tells this connection from every other.
	ConnectionID string

	limits   limits
	sizes    sizes
	replicas int
	// denied ends when the server has refused this user something that is needed, and declined is signalled for something that is not.
	denied   context.Context
	deny     context.CancelCauseFunc
	declined chan struct{}
	// consumers has the *consumer values that the server still counts, as its keys.
	consumers       sync.Map
	consumerWarning sync.Once

	link *link
	// clocks holds a clockReading for each stream's name.
	clocks sync.Map
}

// Connect joins a server, and creates the namespace's streams if they are not there.
func Connect(ctx context.Context, config Config, log zerolog.Logger) (*Bus, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	options, err := config.Access.options()
	if err != nil {
		return nil, err
	}
	bus := &Bus{link: newLink(), Namespace: config.Namespace, RetryTimeout: defaultRetryTimeout, Logger: log, ConnectionID: strings.ToLower(rand.Text()[:8]), declined: make(chan struct{}, 1)}
	bus.denied, bus.deny = context.WithCancelCause(context.WithoutCancel(ctx))
	// The pings give the server something to say, and the link notices when it does not.
	conn, err := nats.Connect(config.URL, append(options, nats.Name("eshop"), nats.MaxReconnects(-1), nats.ReconnectWait(RetryPause),
		nats.SetCustomDialer(bus.link), nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(math.MaxInt),
		nats.IgnoreAuthErrorAbort(), nats.ErrorHandler(bus.hearError),
		nats.ReconnectHandler(func(*nats.Conn) { bus.link.reconnects.Add(1) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn().Msgf("lost the NATS server (%s); reconnecting", redact(err.Error()))
			}
		}))...)
	if err != nil {
		return nil, errors.New(redact(fmt.Sprintf("cannot reach a NATS server at %s: %v", config.URL, withoutURL(err))))
	}
	bus.Conn, bus.link.conn = conn, conn
	bus.JetStream, err = newJetStream(conn, config.Access.Domain)
	if err == nil {
		bus.JetStream = client{bus.JetStream, bus}
		err = bus.provision(ctx, config)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("namespace %s: %w", config.Namespace, err)
	}
	return bus, nil
}

// OldestServer is the oldest NATS that the fault suite passes on. Streams have had transforms and metadata since 2.10.
// A cluster needs more: before 2.14, a node whose disk has once been full can stall its streams for good.
func OldestServer(inCluster bool) string {
	if inCluster {
		return "2.14.0"
	}
	return "2.10.27"
}

func isAtLeast(version, oldest string) bool {
	numbers := func(version string) []int {
		parts := make([]int, 3)
		// A version that is spelled in any other way counts as old.
		_, _ = fmt.Sscanf(version, "%d.%d.%d", &parts[0], &parts[1], &parts[2])
		return parts
	}
	return slices.Compare(numbers(version), numbers(oldest)) >= 0
}

// Validate checks what can be checked with no server.
func (c Config) Validate() error {
	if c.Retention > 0 && c.Retention < minRetention {
		return fmt.Errorf("the retention must be at least %d MiB", minRetention>>20)
	} else if c.Replicas < 0 || c.Replicas > 5 {
		return fmt.Errorf("a stream has 1 to 5 replicas, not %d", c.Replicas)
	}
	if strings.ContainsAny(c.Access.Domain, "*> \t\r\n.") {
		return fmt.Errorf("the JetStream domain %q must be one word, with no '.', '*' or '>'", c.Access.Domain)
	}
	// Only the server knows the partitions of a namespace that exists.
	if c.Layout.Partitions != 0 {
		if err := c.Layout.Completed().Validate(); err != nil {
			return err
		}
	}
	return c.Namespace.Validate()
}

func (a Access) options() (options []nats.Option, err error) {
	if a.Credentials != "" {
		options = append(options, nats.UserCredentials(a.Credentials))
	}
	if a.CA != "" {
		options = append(options, nats.RootCAs(a.CA))
	}
	if (a.Certificate == "") != (a.Key == "") {
		return nil, errors.New("a client certificate and its key go together")
	} else if a.Certificate != "" {
		options = append(options, nats.ClientCert(a.Certificate, a.Key))
	}
	if a.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(a.NKey)
		if err != nil {
			return nil, fmt.Errorf("the NKey seed in %s: %w", a.NKey, err)
		}
		options = append(options, option)
	}
	token, err := ReadToken(a.Token)
	return append(options, nats.Token(token)), err
}

func ReadToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("%s holds no token", path)
	}
	return token, err
}

// credentials matches the user and password, or the token, in a URL. A password may hold any character.
var credentials = regexp.MustCompile(`(at |://).*@`)

func redact(text string) string {
	return credentials.ReplaceAllStringFunc(text, func(match string) string {
		before, _, hasScheme := strings.Cut(match, "://")
		if hasScheme {
			return before + "://***@"
		}
		return "at ***@"
	})
}

// withoutURL replaces a URL parser's error, which would quote parts of the password.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok && failure.Op == "parse" {
		return errors.New("that is not a valid URL")
	}
	return err
}

// ID tells this namespace from one of the same name in another store. It is safe in a file name.
func (b *Bus) ID() string {
	return string(b.Namespace) + "." + strconv.FormatInt(b.Stream(schemas.Commits, 0).CachedInfo().Created.UnixMicro(), 36)
}

// IsConnected is false while the client looks for a server.
func (b *Bus) IsConnected() bool { return b.Conn.IsConnected() }

// Close ends the connection.
func (b *Bus) Close() {
	b.releaseConsumers()
	b.Conn.Close()
}
