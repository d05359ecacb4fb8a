//! RabbitMQ's own Rust client, whose typed answers catch a missing or mistyped field.
//! It needs a new broker with default users, which `scripts/test-clients rust` starts.

use amqprs::channel::{BasicConsumeArguments, QueueDeclareArguments};
use amqprs::connection::{Connection, OpenConnectionArguments};
use rabbitmq_http_client::blocking_api::Client;
use rabbitmq_http_client::commons::{
    BindingDestinationType, PaginationParams, PolicyTarget, SupportedProtocol, UserLimitTarget,
};
use rabbitmq_http_client::password_hashing::{base64_encoded_salted_password_hash_sha256, salt};
use rabbitmq_http_client::requests::{
    BindingDeletionParams, EnforcedLimitParams, ExchangeParams, PolicyParams, QueueParams,
    UserParams, VirtualHostParams,
};
use serde_json::json;

type Outcome = Result<(), Box<dyn std::error::Error>>;

type Api<'a> = Client<&'a str, &'a str, &'a str>;

fn main() -> Outcome {
    let [_, api_url, amqp_url] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the URL of the HTTP API, then that of AMQP".into());
    };
    provision_a_tenant(api_url)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let (connection, channel) = runtime.block_on(async {
        let connection = Connection::open(&OpenConnectionArguments::try_from(&**amqp_url)?).await?;
        let channel = connection.open_channel(None).await?;
        channel.queue_declare(QueueDeclareArguments::new("q").exclusive(true).finish()).await?;
        channel.basic_consume_rx(BasicConsumeArguments::new("q", "")).await?;
        Ok::<_, amqprs::error::Error>((connection, channel))
    })?;
    read_the_node(&Api::new(api_url, "guest", "guest"))?;
    runtime.block_on(channel.close())?;
    runtime.block_on(connection.close())?;
    println!("ok");
    Ok(())
}

fn provision_a_tenant(url: &str) -> Outcome {
    let client = Api::new(url, "guest", "guest");
    client.create_vhost(&VirtualHostParams::named("shop"))?;
    let hash = base64_encoded_salted_password_hash_sha256(&salt(), "secret");
    client.create_user(&UserParams::new("ann", &hash, "management"))?;
    client.grant_full_permissions("ann", "shop")?;
    client.set_user_limit("ann", EnforcedLimitParams::new(UserLimitTarget::MaxChannels, 5))?;
    assert_eq!(Api::new(url, "ann", "secret").current_user()?.name, "ann");
    assert_eq!((client.list_users()?.len(), client.list_all_user_limits()?.len()), (2, 1));
    assert_eq!(client.get_permissions("shop", "ann")?.read, ".*");
    assert_eq!(client.get_vhost("shop")?.name, "shop");

    client.declare_queue("shop", &QueueParams::new_durable_classic_queue("q", None))?;
    client.declare_exchange("shop", &ExchangeParams::durable_topic("x", None))?;
    let arguments = json!({"n": 1}).as_object().cloned();
    client.bind_queue("shop", "q", "x", Some("a.#"), arguments.clone())?;
    client.declare_policy(&PolicyParams {
        vhost: "shop",
        name: "p",
        pattern: "q",
        apply_to: PolicyTarget::Queues,
        priority: 1,
        definition: json!({"max-length": 5}).as_object().cloned().unwrap(),
    })?;
    assert!(client.publish_message("shop", "x", "a.b", "hello", Default::default())?.routed);
    let queue = client.get_queue_info("shop", "q")?;
    assert_eq!((queue.message_count, queue.policy.as_deref()), (1, Some("p")));
    assert_eq!(client.list_queues_paged(&PaginationParams::first_page(10))?.len(), 1);
    assert_eq!(client.list_queues_with_details()?.len(), 1);
    assert_eq!(client.get_messages("shop", "q", 1, "ack_requeue_false")?[0].payload, "hello");
    assert_eq!(client.export_cluster_wide_definitions_as_data()?.bindings.len(), 1);
    assert_eq!(client.export_vhost_definitions_as_data("shop")?.policies.len(), 1);

    let binding = BindingDeletionParams {
        virtual_host: "shop",
        source: "x",
        destination: "q",
        destination_type: BindingDestinationType::Queue,
        routing_key: "a.#",
        arguments,
    };
    client.delete_binding(&binding, false)?;
    assert_eq!(client.list_bindings()?.len(), 1);
    client.delete_user("ann", false)?;
    client.delete_vhost("shop", false)?;
    assert!(client.get_vhost("shop").is_err());
    Ok(())
}

/// It has one connection, with one consumer.
fn read_the_node(client: &Api) -> Outcome {
    let overview = client.overview()?;
    assert_eq!(overview.object_totals.consumers, 1);
    assert_eq!(client.list_nodes()?[0].name, overview.node);
    assert!(client.get_node_memory_footprint(&overview.node)?.breakdown.is_none());
    let connection = client.list_connections()?.remove(0);
    assert_eq!(client.list_user_connections("guest")?[0].name, connection.name);
    assert_eq!(client.list_channels_on(&connection.name)?[0].consumer_count, 1);
    assert_eq!(client.list_consumers()?[0].queue.name, "q");
    assert!(client.list_exchanges()?.iter().any(|exchange| exchange.name == "amq.topic"));
    assert!(client.list_feature_flags()?.0.is_empty());
    assert_eq!(client.list_all_deprecated_features()?.0.len(), 2);
    client.health_check_cluster_wide_alarms()?;
    client.health_check_protocol_listener(SupportedProtocol::AMQP)?;
    assert!(client.health_check_port_listener(1).is_err());
    Ok(())
}
