import static com.rabbitmq.client.MessageProperties.PERSISTENT_BASIC;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.rabbitmq.client.AMQP.BasicProperties;
import com.rabbitmq.client.BuiltinExchangeType;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.Delivery;
import com.rabbitmq.client.GetResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;

/** Runs one messaging scenario with RabbitMQ's Java client. Usage: Scenarios URL SCENARIO */
public final class Scenarios {
  private static final long PATIENCE_MILLIS = 10_000;
  private static final String DIRECT_REPLY_TO = "amq.rabbitmq.reply-to";

  private final ConnectionFactory factory = new ConnectionFactory();
  private final List<Connection> connections = new ArrayList<>();

  /** A queue's bindings, and the messages that it must get. */
  private record Subscriber(List<String> bindings, List<String> wanted) {}

  /** A consumer whose deliveries are taken one at a time. */
  private static final class Inbox {
    private final BlockingQueue<Delivery> waiting = new LinkedBlockingQueue<>();
    private final Channel channel;

    Inbox(Channel channel, String queue, boolean autoAck) throws IOException {
      this.channel = channel;
      channel.basicConsume(queue, autoAck, (tag, delivery) -> waiting.add(delivery), tag -> {});
    }

    Delivery take() throws InterruptedException {
      Delivery delivery = waiting.poll(PATIENCE_MILLIS, MILLISECONDS);
      return Objects.requireNonNull(delivery, "no delivery arrived");
    }

    void ack(Delivery delivery) throws IOException {
      channel.basicAck(delivery.getEnvelope().getDeliveryTag(), false);
    }
  }

  private Scenarios(String url) throws Exception {
    factory.setUri(url);
    // A dropped connection must fail the scenario, not be mended behind its back.
    factory.setAutomaticRecoveryEnabled(false);
  }

  public static void main(String[] args) {
    try {
      new Scenarios(args[0]).run(args[1]);
    } catch (Exception | AssertionError failure) {
      failure.printStackTrace();
      // Open connections would keep the JVM alive.
      System.exit(1);
    }
  }

  private void run(String scenario) throws Exception {
    switch (scenario) {
      case "work-queue" -> workQueue();
      case "publish-subscribe" -> publishSubscribe();
      case "routing" -> routing();
      case "topics" -> topics();
      case "rpc" -> rpc();
      case "direct-reply-to" -> checkCalls(connect(), DIRECT_REPLY_TO);
      case "confirms" -> confirms();
      default -> throw new IllegalArgumentException("unknown scenario " + scenario);
    }
    for (Connection connection : connections) {
      connection.close();
    }
  }

  /** A busy worker is passed over, and its task goes to another when it leaves. */
  private void workQueue() throws Exception {
    Channel producer = connect();
    String queue = durableQueue(producer);
    List<String> tasks = numbered(6);
    for (String task : tasks) {
      producer.basicPublish("", queue, PERSISTENT_BASIC, task.getBytes(UTF_8));
    }

    Channel stuck = connect();
    stuck.basicQos(1);
    expect("held task", text(new Inbox(stuck, queue, false).take().getBody()), tasks.get(0));
    Channel worker = connect();
    worker.basicQos(1);
    Inbox inbox = new Inbox(worker, queue, false);
    for (String task : tasks.subList(1, tasks.size())) {
      workOn(inbox, task, false);
    }
    disconnect(stuck);
    workOn(inbox, tasks.get(0), true);
    disconnect(worker);
    expect("tasks left", producer.queueDelete(queue).getMessageCount(), 0);
  }

  private static void workOn(Inbox inbox, String task, boolean redelivered) throws Exception {
    Delivery delivery = inbox.take();
    expect("task", text(delivery.getBody()), task);
    expect("redelivered", delivery.getEnvelope().isRedeliver(), redelivered);
    inbox.ack(delivery);
  }

  private void publishSubscribe() throws Exception {
    List<String> keys = List.of("opened", "paid", "发货");
    checkRoutes(
        BuiltinExchangeType.FANOUT,
        keys,
        new Subscriber(List.of(""), keys),
        new Subscriber(List.of("x"), keys),
        new Subscriber(List.of(), List.of()));
  }

  private void routing() throws Exception {
    checkRoutes(
        BuiltinExchangeType.DIRECT,
        List.of("info", "error", "debug", "warning"),
        new Subscriber(List.of("error"), List.of("error")),
        new Subscriber(List.of("warning", "error"), List.of("error", "warning")));
  }

  private void topics() throws Exception {
    checkRoutes(
        BuiltinExchangeType.TOPIC,
        List.of("order", "order.paid", "order.eu.paid", "refund.paid", "refund"),
        new Subscriber(List.of("order.*"), List.of("order.paid")),
        new Subscriber(List.of("order.#"), List.of("order", "order.paid", "order.eu.paid")),
        new Subscriber(
            List.of("*.paid", "#.paid"), List.of("order.paid", "order.eu.paid", "refund.paid")));
  }

  /** Publishes each key as a body, and checks what every subscriber gets. */
  private void checkRoutes(BuiltinExchangeType type, List<String> keys, Subscriber... subscribers)
      throws Exception {
    Channel publisher = connect();
    Channel reader = connect();
    String exchange = uniqueName();
    publisher.exchangeDeclare(exchange, type, false, true, null);
    List<String> queues = new ArrayList<>();
    for (Subscriber subscriber : subscribers) {
      String queue = reader.queueDeclare().getQueue();
      queues.add(queue);
      for (String binding : subscriber.bindings()) {
        reader.queueBind(queue, exchange, binding);
      }
    }

    // Once confirmed, a message is in every queue that it will ever reach.
    publisher.confirmSelect();
    for (String key : keys) {
      publisher.basicPublish(exchange, key, null, key.getBytes(UTF_8));
    }
    publisher.waitForConfirmsOrDie(PATIENCE_MILLIS);
    for (int i = 0; i < subscribers.length; i++) {
      List<String> found = drain(reader, queues.get(i));
      expect("messages for " + subscribers[i].bindings(), found, subscribers[i].wanted());
    }
  }

  private void rpc() throws Exception {
    Channel client = connect();
    checkCalls(client, client.queueDeclare().getQueue());
  }

  /** The server answers each request with its body in capitals. */
  private void checkCalls(Channel client, String replyTo) throws Exception {
    Channel server = connect();
    String queue = server.queueDeclare().getQueue();
    Inbox requests = new Inbox(server, queue, false);
    Inbox replies = new Inbox(client, replyTo, true);
    for (String call : numbered(2)) {
      BasicProperties asking =
          new BasicProperties.Builder().replyTo(replyTo).correlationId(call).build();
      client.basicPublish("", queue, asking, ("call " + call).getBytes(UTF_8));

      Delivery request = requests.take();
      BasicProperties asked = request.getProperties();
      BasicProperties answering =
          new BasicProperties.Builder().correlationId(asked.getCorrelationId()).build();
      String answer = text(request.getBody()).toUpperCase(Locale.ROOT);
      server.basicPublish("", asked.getReplyTo(), answering, answer.getBytes(UTF_8));
      requests.ack(request);

      Delivery reply = replies.take();
      expect("reply", text(reply.getBody()), "CALL " + call);
      expect("correlation id", reply.getProperties().getCorrelationId(), call);
    }
  }

  /** Confirmed messages are in their queue, and an unroutable one comes back first. */
  private void confirms() throws Exception {
    Channel channel = connect();
    String queue = durableQueue(channel);
    List<String> returned = new CopyOnWriteArrayList<>();
    channel.addReturnListener(
        back -> returned.add(back.getReplyCode() + " " + text(back.getBody())));
    channel.confirmSelect();
    List<String> bodies = numbered(1000);
    for (String body : bodies) {
      channel.basicPublish("", queue, true, PERSISTENT_BASIC, body.getBytes(UTF_8));
    }
    channel.waitForConfirmsOrDie(PATIENCE_MILLIS);
    expect("stored messages", drain(connect(), queue), bodies);
    channel.queueDelete(queue);

    channel.basicPublish("", queue, true, null, "lost".getBytes(UTF_8));
    channel.waitForConfirmsOrDie(PATIENCE_MILLIS);
    expect("returned messages", returned, List.of("312 lost"));
  }

  /** A channel on a connection of its own. */
  private Channel connect() throws Exception {
    Connection connection = factory.newConnection();
    connections.add(connection);
    return connection.createChannel();
  }

  private void disconnect(Channel channel) throws IOException {
    connections.remove(channel.getConnection());
    channel.getConnection().close();
  }

  private static String durableQueue(Channel channel) throws IOException {
    return channel.queueDeclare(uniqueName(), true, false, false, null).getQueue();
  }

  private static List<String> drain(Channel channel, String queue) throws IOException {
    List<String> bodies = new ArrayList<>();
    for (GetResponse got; (got = channel.basicGet(queue, true)) != null; ) {
      bodies.add(text(got.getBody()));
    }
    return bodies;
  }

  private static String uniqueName() {
    return "clients.java." + UUID.randomUUID();
  }

  private static List<String> numbered(int count) {
    return IntStream.range(0, count).mapToObj(Integer::toString).toList();
  }

  private static String text(byte[] body) {
    return new String(body, UTF_8);
  }

  private static void expect(String what, Object found, Object wanted) {
    if (!wanted.equals(found)) {
      throw new AssertionError(what + ": wanted " + wanted + ", found " + found);
    }
  }
}
