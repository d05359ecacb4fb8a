// Runs one messaging scenario with amqp091-go. Usage: scenarios URL SCENARIO
//
// A failure panics, so that its stack shows the step.
package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	patience      = 10 * time.Second
	directReplyTo = "amq.rabbitmq.reply-to"
)

var scenarios = map[string]func(){
	"work-queue":        workQueue,
	"publish-subscribe": publishSubscribe,
	"routing":           routing,
	"topics":            topics,
	"rpc":               rpc,
	"direct-reply-to":   func() { checkCalls(connect(), directReplyTo) },
	"confirms":          confirms,
}

func main() {
	scenario, known := scenarios[os.Args[2]]
	expect("scenario is known", known, true)
	scenario()
}

// A busy worker is passed over, and its task goes to another when it leaves.
func workQueue() {
	producer, stuck, worker := connect(), connect(), connect()
	queue := producer.durableQueue()
	tasks := numbered(6)
	for _, task := range tasks {
		check(producer.Publish("", queue, false, false, persistent(task)))
	}

	check(stuck.Qos(1, 0, false))
	expect("held task", string(take(stuck.inbox(queue, false)).Body), tasks[0])
	check(worker.Qos(1, 0, false))
	inbox := worker.inbox(queue, false)
	workOn := func(task string, redelivered bool) {
		delivery := take(inbox)
		expect("task", string(delivery.Body), task)
		expect("redelivered", delivery.Redelivered, redelivered)
		check(delivery.Ack(false))
	}
	for _, task := range tasks[1:] {
		workOn(task, false)
	}
	check(stuck.connection.Close())
	workOn(tasks[0], true)
	check(worker.connection.Close())
	expect("tasks left", must(producer.QueueDelete(queue, false, false, false)), 0)
}

// A queue's bindings, and the messages that it must get.
type subscriber struct{ bindings, wanted []string }

func publishSubscribe() {
	keys := []string{"opened", "paid", "发货"}
	checkRoutes(amqp.ExchangeFanout, keys,
		subscriber{[]string{""}, keys},
		subscriber{[]string{"x"}, keys},
		subscriber{nil, nil})
}

func routing() {
	checkRoutes(amqp.ExchangeDirect, []string{"info", "error", "debug", "warning"},
		subscriber{[]string{"error"}, []string{"error"}},
		subscriber{[]string{"warning", "error"}, []string{"error", "warning"}})
}

func topics() {
	keys := []string{"order", "order.paid", "order.eu.paid", "refund.paid", "refund"}
	checkRoutes(amqp.ExchangeTopic, keys,
		subscriber{[]string{"order.*"}, []string{"order.paid"}},
		subscriber{[]string{"order.#"}, []string{"order", "order.paid", "order.eu.paid"}},
		subscriber{[]string{"*.paid", "#.paid"}, []string{"order.paid", "order.eu.paid", "refund.paid"}})
}

// Publishes each key as a body, and checks what every subscriber gets.
func checkRoutes(kind string, keys []string, subscribers ...subscriber) {
	publisher, reader := connect(), connect()
	exchange := uniqueName()
	check(publisher.ExchangeDeclare(exchange, kind, false, true, false, false, nil))
	var queues []string
	for _, subscriber := range subscribers {
		queue := reader.privateQueue()
		queues = append(queues, queue)
		for _, binding := range subscriber.bindings {
			check(reader.QueueBind(queue, binding, exchange, false, nil))
		}
	}

	// Once confirmed, a message is in every queue that it will ever reach.
	check(publisher.Confirm(false))
	for _, key := range keys {
		message := amqp.Publishing{Body: []byte(key)}
		awaitAck(must(publisher.PublishWithDeferredConfirm(exchange, key, false, false, message)))
	}
	for i, subscriber := range subscribers {
		what := fmt.Sprint("messages for ", subscriber.bindings)
		expect(what, reader.drain(queues[i]), subscriber.wanted)
	}
}

func rpc() {
	client := connect()
	checkCalls(client, client.privateQueue())
}

// The server answers each request with its body in capitals.
func checkCalls(client peer, replyTo string) {
	server := connect()
	queue := server.privateQueue()
	requests, replies := server.inbox(queue, false), client.inbox(replyTo, true)
	for _, call := range numbered(2) {
		question := amqp.Publishing{ReplyTo: replyTo, CorrelationId: call, Body: []byte("call " + call)}
		check(client.Publish("", queue, false, false, question))

		request := take(requests)
		answer := amqp.Publishing{CorrelationId: request.CorrelationId, Body: bytes.ToUpper(request.Body)}
		check(server.Publish("", request.ReplyTo, false, false, answer))
		check(request.Ack(false))

		reply := take(replies)
		expect("reply", string(reply.Body), "CALL "+call)
		expect("correlation id", reply.CorrelationId, call)
	}
}

// Confirmed messages are in their queue, and an unroutable one comes back first.
func confirms() {
	publisher := connect()
	queue := publisher.durableQueue()
	bodies := numbered(1000)
	returns := publisher.NotifyReturn(make(chan amqp.Return, len(bodies)+1))
	check(publisher.Confirm(false))
	publish := func(body string) *amqp.DeferredConfirmation {
		return must(publisher.PublishWithDeferredConfirm("", queue, true, false, persistent(body)))
	}
	var pending []*amqp.DeferredConfirmation
	for _, body := range bodies {
		pending = append(pending, publish(body))
	}
	for _, confirmation := range pending {
		awaitAck(confirmation)
	}
	expect("stored messages", connect().drain(queue), bodies)
	must(publisher.QueueDelete(queue, false, false, false))

	awaitAck(publish("lost"))
	expect("returned messages", len(returns), 1)
	returned := <-returns
	expect("reply code", returned.ReplyCode, amqp.NoRoute)
	expect("returned body", string(returned.Body), "lost")
}

// A channel on a connection of its own.
type peer struct {
	*amqp.Channel
	connection *amqp.Connection
}

func connect() peer {
	connection := must(amqp.Dial(os.Args[1]))
	return peer{must(connection.Channel()), connection}
}

func (p peer) privateQueue() string {
	return must(p.QueueDeclare("", false, false, true, false, nil)).Name
}

func (p peer) durableQueue() string {
	return must(p.QueueDeclare(uniqueName(), true, false, false, false, nil)).Name
}

func (p peer) inbox(queue string, autoAck bool) <-chan amqp.Delivery {
	return must(p.Consume(queue, "", autoAck, false, false, false, nil))
}

func (p peer) drain(queue string) (bodies []string) {
	for {
		delivery, found, err := p.Get(queue, true)
		check(err)
		if !found {
			return bodies
		}
		bodies = append(bodies, string(delivery.Body))
	}
}

func take(inbox <-chan amqp.Delivery) amqp.Delivery {
	select {
	case delivery, open := <-inbox:
		expect("consumer is open", open, true)
		return delivery
	case <-time.After(patience):
		panic("no delivery arrived")
	}
}

func awaitAck(confirmation *amqp.DeferredConfirmation) {
	select {
	case <-confirmation.Done():
		expect("publish is acknowledged", confirmation.Acked(), true)
	case <-time.After(patience):
		panic("no confirm arrived")
	}
}

func persistent(body string) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
}

func uniqueName() string {
	return fmt.Sprintf("clients.go.%x", rand.Uint64())
}

func numbered(count int) (texts []string) {
	for number := range count {
		texts = append(texts, strconv.Itoa(number))
	}
	return texts
}

func expect[T any](what string, found, wanted T) {
	if !reflect.DeepEqual(found, wanted) {
		panic(fmt.Sprintf("%s: wanted %v, found %v", what, wanted, found))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
