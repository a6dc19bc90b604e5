# Copies reports from a Kafka topic to eshop's JSON subject, byte for byte. See docs/kafka.md.
#   bento -c deploy/kafka/reports.yaml
http: {enabled: false}

input:
  read_until:
    check: '@eshop_exit != null'
    input:
      broker:
        inputs:
          - kafka:
              addresses: ["${KAFKA_BROKERS}"]
              topics: ["${KAFKA_REPORTS_TOPIC:reports}"]
              consumer_group: eshop-${ESHOP_NAMESPACE:default}
              start_from_oldest: true
              # This is how long the partitions of a Bento that has died go unread, also if it dies during a rebalance.
              group:
                session_timeout: &timeout "${KAFKA_SESSION_TIMEOUT:10s}"
                rebalance_timeout: *timeout
                heartbeat_interval: 500ms
            # A processor stores one record at a time. In an output, a record that is tried again could be overtaken, unless
            # checkpoint_limit were 1. With that, Bento 1.19 stalls for good if a rebalance finds a record in flight.
            processors:
              - retry:
                  backoff: {initial_interval: 100ms, max_interval: 2s, max_elapsed_time: 0s}
                  processors:
                    - try:
                        - nats_request_reply:
                            urls: &urls ["${ESHOP_NATS}"]
                            auth: &auth {}
                            tls: &tls {enabled: false}
                            subject: '${! "${REPORTS_SUBJECT:}".not_empty().catch("eshop.${ESHOP_NAMESPACE:default}.json") }'
                            headers:
                              # JetStream leaves out a repeat by this. The hash keeps records apart that have one offset in two topics or clusters.
                              Nats-Msg-Id: '${! @kafka_partition }-${! @kafka_offset }-${! content().hash("xxhash64").string() }'
                        - mapping: root = if this.seq.or(0) == 0 { throw(this.error.description | "the answer is not JetStream's") }
                    - switch:
                        - check: errored()
                          processors:
                            - log: {level: ERROR, message: "storing a record: ${! error() }"}

          # Bento gives up on NATS after two minutes without it, yet goes on running. This makes it exit before that.
          - generate: {interval: 2s, mapping: root = ""}
            processors:
              - retry:
                  backoff: {max_interval: 2s, max_elapsed_time: "${NATS_PATIENCE:1m}"}
                  processors:
                    - nats_request_reply: {urls: *urls, auth: *auth, tls: *tls, subject: $JS.API.INFO}
              - mapping: root = if !errored() { deleted() }
              - log: {level: ERROR, message: "exiting, as NATS does not answer: ${! error() }"}
              - mapping: meta eshop_exit = true
  processors:
    - mapping: root = if @eshop_exit != null { deleted() }

# What is left are JetStream's answers. Once one is dropped, its record's offset can be committed.
output:
  drop: {}
