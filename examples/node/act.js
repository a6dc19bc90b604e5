// Acts on every trigger through durable consumers, so that it goes on where it stopped when it is run again.
//   node act.js NAME
import { AckPolicy, DeliverPolicy, JetStreamApiCodes, jetstreamManager } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { connectToEshop, namespace } from "./connect.js";

/** Stands for the request to the network. A trigger can come twice, so doing this twice must be harmless. */
async function act(trigger) {
  const isExpired = trigger.action !== "cancel" && Date.parse(trigger.expires) < Date.now();
  const line = JSON.stringify({ ...trigger, expired: isExpired });
  await new Promise((resolve, reject) => process.stdout.write(line + "\n", (error) => (error ? reject(error) : resolve())));
}

/** Names the namespace's streams of triggers. A UE's triggers are all in one of them. */
async function listStreams(manager) {
  const pattern = new RegExp(`^eshop-${namespace}-triggers(-\\d+)?$`);
  const names = await Array.fromAsync(manager.streams.names());
  return names.filter((name) => pattern.test(name));
}

/** Returns the consumer's state. A new consumer begins with the next trigger. */
async function findOrAdd(manager, stream, name) {
  try {
    return await manager.consumers.info(stream, name);
  } catch (error) {
    if (error.code !== JetStreamApiCodes.ConsumerNotFound) {
      throw error;
    }
  }
  const { state } = await manager.streams.info(stream);
  return manager.consumers.add(stream, {
    durable_name: name,
    deliver_policy: DeliverPolicy.StartSequence,
    opt_start_seq: state.last_seq + 1,
    ack_policy: AckPolicy.Explicit,
    // With more in flight, a crash would let a cancel overtake its prepare.
    max_ack_pending: 1,
    // This is how long the trigger that was in flight at a crash holds the others up.
    ack_wait: nanos(2000),
  });
}

/** Warns if the stream no longer has that sequence, because the server passes over removed triggers without a word. */
async function warnIfRemoved(manager, stream, sequence) {
  const { state } = await manager.streams.info(stream);
  if (state.first_seq > sequence) {
    console.error(`triggers before number ${state.first_seq} may have been missed: ${stream} no longer has them`);
  }
}

/** Returns the stream's messages for that name, and the sequence that should come first. */
async function subscribe(manager, stream, name) {
  const info = await findOrAdd(manager, stream, name);
  // The server counts removed triggers as acknowledged, so only one that it still has is sure to have been handled.
  await warnIfRemoved(manager, stream, Math.max(info.ack_floor.stream_seq, info.config.opt_start_seq));
  const consumer = await manager.jetstream().consumers.get(stream, name);
  const messages = await consumer.consume({ abort_on_missing_resource: true });
  return { stream, messages, next: Math.max(info.ack_floor.stream_seq + 1, info.config.opt_start_seq) };
}

async function actOnEach(manager, { stream, messages, next }) {
  for await (const message of messages) {
    if (message.seq > next) {
      await warnIfRemoved(manager, stream, next);
    }
    // If this fails, the program ends with the trigger unacknowledged, and gets it again at its next start.
    await act(message.json());
    message.ack();
    next = message.seq + 1;
  }
}

const name = process.argv[2] ?? "";
if (!/^[\w-]{1,64}$/.test(name)) {
  console.error("usage: node act.js NAME, where NAME is 1 to 64 letters, digits, '-' or '_'");
  process.exit(2);
}
const connection = await connectToEshop();
const manager = await jetstreamManager(connection);
const streams = await listStreams(manager);
if (streams.length === 0) {
  console.error(`namespace ${namespace} has no stream of triggers; start 'eshop predict' first`);
  process.exit(1);
}
const subscriptions = await Promise.all(streams.map((stream) => subscribe(manager, stream, name)));
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => subscriptions.forEach(({ messages }) => messages.stop()));
}
console.error(`acting on the triggers of namespace ${namespace} as ${name}`);
await Promise.all(subscriptions.map((subscription) => actOnEach(manager, subscription)));
await connection.drain();
