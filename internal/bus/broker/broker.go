// Package broker embeds a NATS server with JetStream. Only programs that start one should import it, as it is large.
package broker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"eshop/internal/bus"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
)

// AnyPort lets the system choose a free loopback port.
const AnyPort = "127.0.0.1:0"

// Files that a broker keeps in its store.
const (
	lockFile = "eshop.lock"
	urlFile  = "eshop.url"
)

// startTimeout allows for recovering a large store.
const startTimeout = 5 * time.Minute

// Broker is an embedded NATS server with JetStream.
type Broker struct {
	server *server.Server
	lock   *flock.Flock
}

// Config says where a broker listens and stores, and whom it lets in.
type Config struct {
	Listen, Store string
	// Token, Certificate and Key name files. Without a token, it listens on loopback only.
	Token, Certificate, Key string
	// SyncAlways makes each message safe from a power cut before it is acknowledged.
	SyncAlways bool
}

// options sets NoSigs, because the server's own signal handler would exit the process before the stages had committed.
func (c Config) options() (options *server.Options, err error) {
	options = &server.Options{JetStream: true, StoreDir: c.Store, NoSigs: true, SyncAlways: c.SyncAlways}
	options.Authorization, err = bus.ReadToken(c.Token)
	if err != nil {
		return nil, err
	}
	options.Host, options.Port, err = address(c.Listen, c.Token != "")
	if err != nil {
		return nil, err
	}
	if c.Certificate != "" || c.Key != "" {
		options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: c.Certificate, KeyFile: c.Key})
	}
	return options, err
}

// Start serves the store until Close.
func Start(config Config, log zerolog.Logger) (*Broker, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	store := config.Store
	lock, err := lockStore(store)
	if err != nil {
		return nil, err
	}
	nats, err := server.NewServer(options)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	broker, serverLog := &Broker{nats, lock}, &serverLog{log: log, fatal: make(chan error, 1)}
	nats.SetLogger(serverLog, false, false)
	nats.Start()
	select {
	case err = <-serverLog.fatal:
	default:
		if nats.ReadyForConnections(startTimeout) {
			err = os.WriteFile(filepath.Join(store, urlFile), []byte(broker.URL()), 0o600)
		} else {
			err = errors.New("it did not become ready")
		}
	}
	if err != nil {
		broker.Close()
		return nil, fmt.Errorf("starting the broker: %w", err)
	}
	return broker, nil
}

// URL is where clients connect.
func (b *Broker) URL() string { return b.server.ClientURL() }

// Close stops the broker and frees its store.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
	_ = b.lock.Unlock()
}

func address(listen string, hasToken bool) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(listen)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fmt.Errorf("listen address %q is not HOST:PORT", listen)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() && !hasToken {
		return "", 0, fmt.Errorf("without --token-file the embedded broker lets anyone in, so it listens on loopback only, not on %q", listen)
	}
	if number == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(number), nil
}

// lockStore is needed because nats-server takes no lock: two servers on one store lose acknowledged messages.
func lockStore(store string) (*flock.Flock, error) {
	if err := os.MkdirAll(store, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(store, lockFile))
	locked, err := lock.TryLock()
	if err != nil || locked {
		return lock, err
	}
	url, err := os.ReadFile(filepath.Join(store, urlFile))
	if err == nil {
		return nil, fmt.Errorf("store %s is in use by another eshop; join its broker with --nats %s", store, url)
	}
	return nil, fmt.Errorf("store %s is in use by another eshop", store)
}

// serverLog passes on the server's warnings and errors, and keeps the reason for a failed start.
type serverLog struct {
	log   zerolog.Logger
	fatal chan error
}

func (l *serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}

func (l *serverLog) Errorf(format string, v ...any) { l.log.Error().Msgf("broker: "+format, v...) }
func (l *serverLog) Warnf(format string, v ...any)  { l.log.Warn().Msgf("broker: "+format, v...) }
func (*serverLog) Noticef(string, ...any)           {}
func (*serverLog) Debugf(string, ...any)            {}
func (*serverLog) Tracef(string, ...any)            {}
