package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/schemas"
)

type storeFlag struct {
	Store string `default:"eshop-store" placeholder:"DIR" group:"Bus" help:"Where the embedded broker keeps its streams (default: ${default})."`
}

type busCommand struct {
	Listen     string `default:"127.0.0.1:4222" placeholder:"HOST:PORT" help:"Port 0 picks a free one. Any host but loopback needs --token-file (default: ${default})."`
	TokenFile  string `placeholder:"FILE" help:"Let in only clients that have the token in this file."`
	TLSCert    string `name:"tls-cert" placeholder:"FILE" help:"Serve TLS with this certificate."`
	TLSKey     string `name:"tls-key" placeholder:"FILE" help:"And this key."`
	SyncAlways bool   `help:"Put each message on the disk itself before acknowledging it. That survives a power cut, and is far slower."`
	storeFlag
}

func (c *busCommand) Run(ctx context.Context, log zerolog.Logger) error {
	config := broker.Config{Listen: c.Listen, Store: c.Store, Token: c.TokenFile, Certificate: c.TLSCert, Key: c.TLSKey, SyncAlways: c.SyncAlways}
	server, err := broker.Start(config, log)
	if err != nil {
		return err
	}
	defer server.Close()
	log.Info().Msgf("serving %s at %s", c.Store, server.URL())
	<-ctx.Done()
	return nil
}

// retention is a size in bytes, or bus.Unlimited.
type retention int64

func (r *retention) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	*r = retention(size)
	if string(text) == "unlimited" {
		*r = bus.Unlimited
	} else if err != nil || size == 0 || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 50GiB, or unlimited", text)
	}
	return nil
}

// busFlags choose the server and the namespace.
type busFlags struct {
	NATS       string    `name:"nats" placeholder:"URL" group:"Bus" help:"A NATS server with JetStream, or several with commas between. Without it, a broker runs inside this command."`
	Namespace  string    `default:"default" group:"Bus" help:"Keeps pipelines on one server apart."`
	Retention  retention `placeholder:"SIZE" group:"Bus" help:"Set how much the namespace's report streams hold together (a new one: 4GiB)."`
	Replicas   int       `placeholder:"N" group:"Bus" help:"For a new namespace (default: 3 in a cluster)."`
	Partitions int       `placeholder:"N" group:"Bus" help:"For a new namespace: the most workers that can share a stage, from 16 to 1024 (default: 16)."`
	Streams    int       `placeholder:"N" group:"Bus" help:"For a new namespace: how many streams share its reports (default: one for each 32 partitions)."`
	storeFlag
	mustExist bool

	Credentials string `name:"nats-creds" placeholder:"FILE" group:"Access" help:"A user's JWT and seed."`
	NKey        string `name:"nats-nkey" placeholder:"FILE" group:"Access" help:"An NKey's seed."`
	Token       string `name:"nats-token-file" placeholder:"FILE" group:"Access" help:"A token."`
	CA          string `name:"nats-ca" placeholder:"FILE" group:"Access" help:"Use TLS, and trust this authority."`
	Certificate string `name:"nats-cert" placeholder:"FILE" group:"Access" help:"A client certificate."`
	Key         string `name:"nats-key" placeholder:"FILE" group:"Access" help:"Its key."`
	Domain      string `name:"nats-domain" placeholder:"NAME" group:"Access" help:"The JetStream domain that has the streams, such as that of a leaf node's hub (default: the server's own)."`
}

func (f busFlags) with(ctx context.Context, log zerolog.Logger, use func(*bus.Bus) error) error {
	return f.withServer(log, func(config bus.Config) error { return withConnection(ctx, log, config, use) })
}

// withServer starts a broker if none is named.
func (f busFlags) withServer(log zerolog.Logger, use func(bus.Config) error) error {
	config := bus.Config{
		URL: f.NATS, Namespace: schemas.Namespace(f.Namespace), Retention: int64(f.Retention), Replicas: f.Replicas, MustExist: f.mustExist,
		Layout: schemas.Layout{Partitions: f.Partitions, Streams: f.Streams},
		Access: bus.Access{Credentials: f.Credentials, NKey: f.NKey, Token: f.Token, CA: f.CA, Certificate: f.Certificate, Key: f.Key, Domain: f.Domain},
	}
	if err := config.Validate(); err != nil {
		return err
	}
	if config.URL == "" {
		server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: f.Store}, log)
		if err != nil {
			return err
		}
		defer server.Close()
		config.URL, config.Access = server.URL(), bus.Access{}
		log.Info().Msgf("no --nats given: serving %s at %s", f.Store, config.URL)
	}
	return use(config)
}

func withConnection(ctx context.Context, log zerolog.Logger, config bus.Config, use func(*bus.Bus) error) error {
	connection, err := bus.Connect(ctx, config, log)
	if err != nil {
		return err
	}
	defer connection.Close()
	return connection.Explain(use(connection))
}

// checkStore is for a command that only looks: a mistyped store must not pass for an empty one.
func (f busFlags) checkStore() error {
	_, err := os.Stat(f.Store)
	if f.NATS == "" && err != nil {
		return fmt.Errorf("there is no store at %s; pass --store or --nats", f.Store)
	}
	return nil
}

func (f busFlags) withExisting(ctx context.Context, log zerolog.Logger, use func(*bus.Bus) error) error {
	if err := f.checkStore(); err != nil {
		return err
	}
	return f.with(ctx, log, use)
}
