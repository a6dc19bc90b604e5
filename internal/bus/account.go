package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// startPatience is how long something that is missing is waited for, as a server or a leaf node's link may be just starting.
const startPatience = 5 * time.Second

// minPayload holds a commit, or the report of a UE that measures a few dozen cells.
const minPayload = 8000

// The error codes of a server that is not the one that eshop would choose.
const (
	needsCluster     jetstream.ErrorCode = 10010
	tooManyConsumers jetstream.ErrorCode = 10026
	tooManyStreams   jetstream.ErrorCode = 10027
	notInCluster     jetstream.ErrorCode = 10074
)

func newJetStream(conn *nats.Conn, domain string) (jetstream.JetStream, error) {
	if domain == "" {
		return jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	}
	return jetstream.NewWithDomain(conn, domain, jetstream.WithDefaultTimeout(requestTimeout))
}

// domain is empty for that of the server which the connection is to.
func (b *Bus) domain() string { return b.JetStream.Options().Domain }

// apiPrefix is for the requests that nats.go has no call for.
func (b *Bus) apiPrefix() string {
	if b.domain() != "" {
		return "$JS." + b.domain() + ".API."
	}
	return jetstream.DefaultAPIPrefix
}

// isJetStreamLocal is false if requests go on to another server.
func (b *Bus) isJetStreamLocal() bool {
	hasJetStream, _ := b.Conn.ConnectedServerJetStream()
	return hasJetStream && (b.domain() == "" || b.domain() == b.Conn.ConnectedDomain())
}

// askAccount returns nil if the user may not ask.
func (b *Bus) askAccount(ctx context.Context, isPatient bool) (account *jetstream.AccountInfo, err error) {
	err = b.ifPermitted(ctx, func(ctx context.Context) (err error) {
		account, err = b.JetStream.AccountInfo(ctx)
		return err
	})
	mayYetAnswer := isPatient && (b.domain() != "" || b.Conn.ConnectedClusterName() != "")
	switch {
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return nil, errors.New("this user's NATS account has no JetStream; its operator must enable that, or if another domain has it, name that with --nats-domain")
	case !errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return account, err
	case b.isJetStreamLocal() || mayYetAnswer:
		return nil, nats.ErrNoResponders
	case b.domain() != "":
		return nil, fmt.Errorf("no JetStream answers in the domain %q; check --nats-domain, and that a leaf node is linked to its hub", b.domain())
	}
	return nil, errors.New("the NATS server has no JetStream; start it with -js, or if it is a leaf node, name its hub's JetStream domain with --nats-domain")
}

// stepDown asks a stream's leader to hand over to the server of that name. nats.go has no call for it.
func (b *Bus) stepDown(ctx context.Context, stream, successor string) error {
	request := fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, successor)
	reply, err := b.Conn.RequestWithContext(ctx, b.apiPrefix()+"STREAM.LEADER.STEPDOWN."+stream, request)
	if err != nil {
		return err
	}
	var answer struct{ Error *jetstream.APIError }
	if err := json.Unmarshal(reply.Data, &answer); err != nil || answer.Error == nil {
		return err
	}
	return answer.Error
}

// isClustered asks JetStream itself. The server's greeting would mislead: a lone leaf node names a cluster, and one whose hub is a cluster may not.
func (b *Bus) isClustered(ctx context.Context) (bool, error) {
	name := b.Conn.ConnectedClusterName()
	if name == "" && b.isJetStreamLocal() {
		return false, nil
	}
	// The guess stands if the user may not ask.
	isClustered := name != "" && name != b.Conn.ConnectedServerName()
	err := b.ifPermitted(ctx, func(ctx context.Context) error {
		// No stream has this name, so only the kind of the refusal is of interest.
		err := b.stepDown(ctx, b.Namespace.Stream("none"), "")
		if !hasCode(err, needsCluster, jetstream.JSErrCodeStreamNotFound) {
			return err
		}
		isClustered = !hasCode(err, needsCluster)
		return nil
	})
	return isClustered, err
}

// checkServer is for what the connection's own server must offer.
func (b *Bus) checkServer(ctx context.Context) (err error) {
	if b.Conn.MaxPayload() < minPayload {
		return fmt.Errorf("the NATS server takes messages of %d bytes (max_payload), and eshop needs %d", b.Conn.MaxPayload(), minPayload)
	}
	version, inCluster := b.Conn.ConnectedServerVersion(), false
	if !isAtLeast(version, OldestServer(true)) && b.isJetStreamLocal() {
		inCluster, err = b.isClustered(ctx)
	}
	if err == nil && !isAtLeast(version, OldestServer(inCluster)) {
		return fmt.Errorf("the NATS server is version %s; eshop needs %s or later, and in a cluster %s", version, OldestServer(false), OldestServer(true))
	}
	return err
}

// checkOneDomain fails if a leaf node has a namespace of the same name as its hub's. Subjects cross domains, so both would store and acknowledge each message.
func (b *Bus) checkOneDomain(ctx context.Context) error {
	hasJetStream, _ := b.Conn.ConnectedServerJetStream()
	if !hasJetStream || b.isJetStreamLocal() {
		return nil
	}
	local, err := newJetStream(b.Conn, "")
	if err != nil {
		return err
	}
	return b.ifPermitted(ctx, func(ctx context.Context) error {
		// A server that cannot answer, as for an account that has no JetStream there, stores nothing either.
		if _, err := local.Stream(ctx, b.Namespace.Stream(schemas.Reports)); err == nil {
			return fmt.Errorf("the server's own JetStream has a namespace of this name, which would store the messages for the domain %q too; choose another --namespace, or leave --nats-domain out", b.domain())
		}
		return nil
	})
}

// MessageBytes is the size at which to divide what can be divided. Such a message still fits the server's
// max_payload when JetStream's API returns it in base64, which it must on a leaf node's link.
func (b *Bus) MessageBytes() int { return int(b.Conn.MaxPayload())*3/4 - headerRoom }

// ChunkBytes is for a snapshot or a model. It is small enough not to hold up a trigger on the same connection.
func (b *Bus) ChunkBytes() int { return min(128<<10, b.MessageBytes()) }

// limitError is an error that has been explained already.
type limitError struct{ error }

// Explain replaces an error that a limit or a permission has caused with one that says what is needed. It returns any other as it is.
func (b *Bus) Explain(err error) error {
	_, isExplained := errors.AsType[limitError](err)
	switch {
	case b.denied.Err() != nil:
		return context.Cause(b.denied)
	case isExplained:
		return err
	case errors.Is(err, nats.ErrMaxPayload):
		return limitError{fmt.Errorf("%w: a message that cannot be divided, such as one UE's report, is over the NATS server's max_payload of %d bytes; raise that", err, b.Conn.MaxPayload())}
	case hasCode(err, accountFull):
		return limitError{errors.New("the NATS account's storage (max_file) is full; raise it, or delete a namespace or a stream, and start again")}
	case isOutOfConsumers(err):
		return limitError{errors.New("a stream has all the consumers that the NATS account allows (max_consumers); raise that, or stop other readers")}
	}
	return err
}

// isShortOfServers holds if a cluster has fewer servers than a stream has replicas, and knows of none that is merely down.
func isShortOfServers(err error) bool {
	return hasCode(err, noPeers) && !strings.Contains(err.Error(), "offline")
}
