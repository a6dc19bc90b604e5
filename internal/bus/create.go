package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// create makes a namespace's first report stream, if all the others will fit the account too.
func (p *provisioner) create(ctx context.Context, account *jetstream.AccountInfo) (jetstream.Stream, error) {
	if p.config.MustExist {
		return nil, ErrNoNamespace
	}
	replicas, err := p.chooseReplicas(ctx, account)
	if err != nil {
		return nil, err
	}
	if err := checkTiers(account, replicas); err != nil {
		return nil, err
	}
	p.replicas, p.limits = replicas, limitsOf(account, replicas)
	p.Layout, p.sizes, err = p.limits.fit(p.config)
	if err != nil {
		return nil, err
	}
	p.isNew = true
	first := withLayout(p.configOf(schemas.Reports, 0), p.Layout)
	if p.limits.decidesSizes() {
		first = withMetadata(first, sizesKey, p.sizes)
	}
	stream, err := p.Ensure(ctx, first)
	if isShortOfServers(err) && p.mayHaveTwoServers(replicas) {
		p.hasTwoServers = true
		return p.create(ctx, account)
	}
	return stream, err
}

// chooseReplicas takes three in a cluster, if the cluster and the account have room for that.
func (p *provisioner) chooseReplicas(ctx context.Context, account *jetstream.AccountInfo) (int, error) {
	if p.config.Replicas > 0 {
		return p.config.Replicas, nil
	}
	isClustered, err := p.isClustered(ctx)
	switch {
	case err != nil || !isClustered:
		return 1, err
	case p.hasTwoServers && checkTiers(account, 2) == nil:
		return 2, nil
	case p.hasTwoServers || checkTiers(account, 3) != nil && checkTiers(account, 1) == nil:
		p.Logger.Warn().Msg("the NATS account's tiers allow this cluster only one replica of each stream")
		return 1, nil
	}
	return 3, nil
}

// mayHaveTwoServers follows a refusal of three replicas. A cluster whose third server has never been up looks
// the same as one of two, so that server is waited for: briefly, or if the URL names it, as long as any.
func (p *provisioner) mayHaveTwoServers(replicas int) bool {
	if p.config.Replicas != 0 || replicas != 3 || strings.Count(p.config.URL, ",") >= 2 {
		return false
	}
	p.shortSince = cmp.Or(p.shortSince, time.Now())
	return time.Since(p.shortSince) >= startPatience
}

// tellOfLimits says how a new namespace differs from one on a server without limits.
func (p *provisioner) tellOfLimits() {
	if p.hasTwoServers && p.replicas == 2 {
		p.Logger.Warn().Msg("the NATS cluster has room for only two replicas of each stream, so it stops while either server is down")
	}
	usual := p.config.Layout.Completed()
	retention := p.sizes[schemas.Reports]
	if p.Layout.Streams != usual.Streams || p.config.Retention == 0 && retention < DefaultRetention-int64(p.Layout.Streams) {
		p.Logger.Info().Msgf("to fit the NATS account, namespace %s has --streams %d, and keeps %d MiB of reports", p.Namespace, p.Layout.Streams, retention>>20)
	}
	if readers := p.limits.readersOf(p.Layout); readers < readersPerShard {
		p.Logger.Warn().Msgf("the NATS account's max_consumers of %d lets only %d stages or other readers of the reports run at once; %d would be enough for a whole pipeline",
			p.limits.consumers, readers, readersPerShard*shardsPerStream(p.Layout))
	}
}

// undo removes a new namespace that the server has refused to complete. No command can have used that, and none could delete it.
func (p *provisioner) undo(ctx context.Context) {
	names := []string{p.modelStream()}
	for _, topic := range Topics {
		for number := range streamCount(topic, p.Layout) {
			names = append(names, p.Namespace.Stream(topic.Part(number)))
		}
	}
	var made []string
	for _, name := range names {
		stream, err := p.JetStream.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			continue
		} else if err != nil || stream.CachedInfo().State.LastSeq > 0 {
			return
		}
		made = append(made, name)
	}
	if len(made) == len(names) {
		// Another command has completed it.
		return
	}
	// What is left after a failure here is completed by the next command.
	_ = Each(len(made), func(i int) error { return p.JetStream.DeleteStream(ctx, made[i]) })
}

// explainRefusal says what is needed for a stream that the server would not make.
func explainRefusal(err error, config *jetstream.StreamConfig) error {
	switch {
	case isOutOfRoom(err):
		return limitError{fmt.Errorf("the NATS server has no %d MiB of storage free for %s; lower --retention, or give it more", max(config.MaxBytes, 0)>>20, config.Name)}
	case hasCode(err, tooManyStreams):
		return limitError{fmt.Errorf("it needs one more stream, %s, than the NATS account allows (max_streams)", config.Name)}
	case hasCode(err, notInCluster):
		return limitError{fmt.Errorf("JetStream here is no cluster, so a stream cannot have %d replicas; leave --replicas out", config.Replicas)}
	}
	return err
}
