package schemas

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Topic is one kind of a namespace's messages.
type Topic string

// The topics.
const (
	// Reports carries protobuf batches of records.
	Reports Topic = "reports"
	// Triggers carries one JSON Trigger in each message.
	Triggers Topic = "triggers"
	// Datasets carries one JSON Announcement in each message.
	Datasets Topic = "datasets"
	// Rejects carries one JSON Reject in each message.
	Rejects Topic = "rejects"
	// JSON carries one JSON record in each message, from any client to the router.
	JSON Topic = "json"
	// Predictions is not stored. It carries one JSON VersionedPrediction in each message, if the predictors are asked to publish those.
	Predictions Topic = "predictions"
	// Promotions says which model the predictors are to run.
	Promotions Topic = "promotions"
	// SettingsLog is private, and holds a copy of the lasting settings.
	SettingsLog Topic = "settings"
	// Commits is private, and holds each stage's offset in each partition.
	Commits Topic = "commits"
	// Snapshots is private, and holds each stage's state.
	Snapshots Topic = "snapshots"
	// Heartbeats is private and not stored. It carries the workers' heartbeats.
	Heartbeats Topic = "crew"
	// Clients is private and not stored. Producers and other services answer there that they are running.
	Clients Topic = "clients"
	// Progress is private and not stored. It carries a stage's answers to a producer that runs in lockstep.
	Progress Topic = "progress"
	// Offers is private and not stored. There the router that leads asks the others to parse for it.
	Offers Topic = "offers"
	// Evidence is private and not stored. It tells the guard how the model and the rule have done.
	Evidence Topic = "evidence"
)

// Part names the topic's stream of that number, where it has several. The first has the topic's own name.
func (t Topic) Part(number int) Topic {
	if number == 0 {
		return t
	}
	return t + "-" + Topic(strconv.Itoa(number))
}

const shadowPrefix = "shadow-"

// ShadowOf is the topic that takes the place of Triggers for a shadow predictor with that model.
func ShadowOf(model string) Topic { return Topic(shadowPrefix + model) }

// IsShadow reports whether the topic is a shadow predictor's.
func (t Topic) IsShadow() bool { return strings.HasPrefix(string(t), shadowPrefix) }

// Namespace keeps one pipeline's subjects and streams apart from others on the same server.
type Namespace string

// Lower case only: stream names become folders, and some file systems ignore case.
var namespacePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,47}$`)

// Validate checks that the name is safe in a subject, a stream name and a file name.
func (n Namespace) Validate() error {
	if !namespacePattern.MatchString(string(n)) {
		return fmt.Errorf("namespace %q must be 1 to 48 lower-case letters, digits, '-' or '_', starting with a letter or digit", string(n))
	}
	return nil
}

// Stream names the topic's JetStream stream.
func (n Namespace) Stream(topic Topic) string { return "eshop-" + string(n) + "-" + string(topic) }

// Subject is where one partition of the topic is published. UE and cell ids never appear in subjects.
func (n Namespace) Subject(topic Topic, partition int) string {
	return n.prefix(topic) + strconv.Itoa(partition)
}

// StageSubject is Subject for the topics that every stage writes.
func (n Namespace) StageSubject(topic Topic, stage string, partition int) string {
	return n.prefix(topic) + stage + "." + strconv.Itoa(partition)
}

// JSONSources matches the subjects on which senders of JSON name themselves. Those mean the same as the plain one.
func (n Namespace) JSONSources() string { return n.prefix(JSON) + ">" }

// Wildcard matches all of the topic. For JSON it is the plain subject, whose clients need know nothing of partitions.
func (n Namespace) Wildcard(topic Topic) string {
	if topic == JSON || topic == Heartbeats || topic == Clients {
		return strings.TrimSuffix(n.prefix(topic), ".")
	}
	return n.prefix(topic) + ">"
}

func (n Namespace) prefix(topic Topic) string {
	return "eshop." + string(n) + "." + string(topic) + "."
}
