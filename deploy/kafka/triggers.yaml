# Copies triggers from eshop to a Kafka topic, keyed by UE. See docs/kafka.md.
#   bento -c deploy/kafka/triggers.yaml
#
# Each shard has a durable consumer with one trigger in flight. All of them deliver to one subject.
http: {enabled: false}

input:
  read_until:
    check: '@eshop_exit != null'
    input:
      broker:
        inputs:
          - nats:
              urls: &urls ["${ESHOP_NATS}"]
              auth: &auth {}
              tls: &tls {enabled: false}
              subject: _INBOX.eshop.${ESHOP_NAMESPACE:default}.${TRIGGERS_CONSUMER:kafka}
              queue: bento
              # JetStream sends a trigger again. If Bento did too, its copy could come after the next trigger.
              auto_replay_nacks: false
              nak_delay: 1s
              prefetch_count: 65536

          # This makes the consumers that are missing.
          - generate: {interval: 2s, mapping: 'root.subject = "eshop.${ESHOP_NAMESPACE:default}.>"'}
            processors:
              - retry:
                  backoff: {max_interval: 2s, max_elapsed_time: "${NATS_PATIENCE:1m}"}
                  processors:
                    - nats_request_reply: {urls: *urls, auth: *auth, tls: *tls, subject: $JS.API.STREAM.NAMES}
              - switch:
                  # Bento gives up on NATS after two minutes without it, yet goes on running. This makes it exit before that.
                  - check: errored()
                    processors:
                      - log: {level: ERROR, message: "exiting, as NATS does not answer: ${! error() }"}
                      - mapping: meta eshop_exit = true
                  - processors:
                      - resource: make_consumers
  processors:
    - mapping: root = if @eshop_exit != null { deleted() }

processor_resources:
  # It takes the server's list of the namespace's streams, and passes nothing on.
  - label: make_consumers
    processors:
      - try:
          - mapping: |
              let streams = this.streams.or([]).filter(name -> name.re_match("^eshop-${ESHOP_NAMESPACE:default}-triggers(-[0-9]+)?$"))
              root = if $streams.length() > 0 { $streams } else {
                throw(this.error.description | "namespace ${ESHOP_NAMESPACE:default} has no stream of triggers yet")
              }
          - unarchive: {format: json_array}
          - mapping: |
              meta stream = this
              root.subjects_filter = "eshop.${ESHOP_NAMESPACE:default}.triggers.>"
          - nats_request_reply: {urls: *urls, auth: *auth, tls: *tls, subject: "$JS.API.STREAM.INFO.${! @stream }"}
          - mapping: |
              let subjects = if this.error == null { this.state.subjects.or({}).keys() } else { throw(this.error.description) }
              meta shards = $subjects.map_each(subject -> subject.split(".").index(3)).unique()
              root = {}
          - nats_request_reply: {urls: *urls, auth: *auth, tls: *tls, subject: "$JS.API.CONSUMER.NAMES.${! @stream }"}
          # The waits are in nanoseconds. They grow, so that few copies of a trigger pile up while Kafka is down.
          - mapping: |
              let made = if this.error == null { this.consumers.or([]) } else { throw(this.error.description) }
              let prefix = "eshop.${ESHOP_NAMESPACE:default}.triggers."
              root = @shards.map_each(shard -> {
                "durable_name": "${TRIGGERS_CONSUMER:kafka}-" + shard,
                "filter_subjects": [$prefix + shard, $prefix + shard + ".*"],
                "deliver_subject": "_INBOX.eshop.${ESHOP_NAMESPACE:default}.${TRIGGERS_CONSUMER:kafka}",
                "deliver_group": "bento",
                "deliver_policy": "all",
                "ack_policy": "explicit",
                "max_ack_pending": 1,
                "backoff": [2, 2, 4, 8, 15, 30, 60].map_each(seconds -> seconds * 1000000000)
              }).filter(config -> !$made.contains(config.durable_name))
          - unarchive: {format: json_array}
          - mapping: 'root = {"stream_name": @stream, "config": this}'
          - nats_request_reply: {urls: *urls, auth: *auth, tls: *tls, subject: "$JS.API.CONSUMER.CREATE.${! @stream }.${! this.config.durable_name }"}
          - mapping: root = if this.error != null { throw(this.error.description) }
      - catch:
          - log: {level: ERROR, message: "making the consumers: ${! error() }"}
      - mapping: root = deleted()

output:
  kafka_franz:
    seed_brokers: ["${KAFKA_BROKERS}"]
    topic: ${KAFKA_TRIGGERS_TOPIC:triggers}
    key: ${! this.ue }
    # One batch at a time keeps a repeated trigger next to its first copy.
    max_in_flight: 1
    batching: {count: 1024, period: 2ms}
