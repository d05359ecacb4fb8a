//! Virtual hosts, queues, exchanges, bindings, and the definitions of them all.

use std::path::PathBuf;

use crate::api::VhostSettings;
use crate::console::STANDARD_STREAM;
use crate::ctl::call::Call;
use crate::ctl::cells::Style;
use crate::ctl::exit;
use crate::ctl::listing::Listing;
use crate::ctl::spec::Spec;
use crate::error::{Error, Result};

pub const COMMANDS: &[Spec] = &[
    Spec::run(
        "add_vhost name --description= --tags= --default-queue-type=",
        "Adding vhost \"{name}\" ...",
        add_vhost,
    ),
    Spec::delete("delete_vhost name", "Deleting vhost \"{name}\" ...", "vhosts/{name}")
        .if_no_object(exit::BAD_DATA, "Virtual host '{name}' does not exist"),
    Spec::list("list_vhosts item*", "Listing vhosts ...", VHOSTS),
    Spec::list(
        "list_queues --vhost item*",
        "Timeout: {timeout}.0 seconds ...\nListing queues for vhost {vhost} ...",
        QUEUES,
    )
    .if_no_vhost(exit::OK),
    Spec::list(
        "list_exchanges --vhost item*",
        "Listing exchanges for vhost {vhost} ...",
        EXCHANGES,
    )
    .if_no_vhost(exit::OK),
    Spec::list("list_bindings --vhost item*", "Listing bindings for vhost {vhost}...", BINDINGS)
        .if_no_vhost(exit::OK),
    Spec::delete(
        "purge_queue --vhost queue",
        "Purging queue '{queue}' in vhost '{vhost}' ...",
        "queues/{vhost}/{queue}/contents",
    )
    .if_no_object(exit::BAD_DATA, "Queue '{queue}' was not found"),
    Spec::run("delete_queue --vhost queue --if-empty --if-unused", "", delete_queue)
        .if_no_vhost(exit::USAGE)
        .if_no_object(exit::USAGE, "No such queue was found"),
    Spec::run("import_definitions file? --format=json", "", import),
    Spec::run("export_definitions file? --format=json", "", export),
];

const VHOSTS: Listing = Listing::new("vhosts", "name")
    .or("description tags default_queue_type tracing cluster_state")
    .mapping(&[("tags", "tags", Style::Tags)]);

const QUEUES: Listing = Listing::new("queues/{vhost}", "name messages")
    .or("durable auto_delete arguments policy operator_policy effective_policy_definition pid \
         owner_pid exclusive exclusive_consumer_tag messages_ready messages_unacknowledged \
         messages_ready_ram messages_unacknowledged_ram messages_ram messages_persistent \
         message_bytes message_bytes_ready message_bytes_unacknowledged message_bytes_ram \
         message_bytes_persistent head_message_timestamp consumers consumer_utilisation \
         consumer_capacity memory state type leader members online messages_delayed \
         oldest_message_age_ms")
    .mapping(&[
        ("arguments", "arguments", Style::Table),
        ("effective_policy_definition", "effective_policy_definition", Style::Proplist),
        ("pid", "name", Style::Pid),
        ("owner_pid", "owner_pid_details.name", Style::Pid),
        ("members", "members", Style::Tags),
        ("online", "online", Style::Tags),
    ]);

const EXCHANGES: Listing = Listing::new("exchanges/{vhost}", "name type")
    .or("durable auto_delete internal arguments policy")
    .mapping(&[("arguments", "arguments", Style::Table)]);

const BINDINGS: Listing = Listing::new(
    "bindings/{vhost}",
    "source_name source_kind destination_name destination_kind routing_key arguments",
)
.mapping(&[
    ("source_name", "source", Style::Plain),
    ("source_kind", "source", Style::Constant("exchange")),
    ("destination_name", "destination", Style::Plain),
    ("destination_kind", "destination_type", Style::Plain),
    ("arguments", "arguments", Style::Table),
]);

fn add_vhost(call: &mut Call) -> Result {
    let [description, tags, default_queue_type] =
        ["--description", "--tags", "--default-queue-type"]
            .map(|name| call.optional(name).map(str::to_owned));
    call.client()?
        .put_vhost(call.text("name"), &VhostSettings { description, tags, default_queue_type })
}

fn delete_queue(call: &mut Call) -> Result {
    let (if_empty, if_unused) = (call.switch("--if-empty"), call.switch("--if-unused"));
    let conditions = match (if_empty, if_unused) {
        (true, true) => "if queue is empty and if queue is unused ",
        (true, false) => "if queue is empty ",
        (false, true) => "if queue is unused ",
        (false, false) => "",
    };
    call.inform(
        &(call.expand("Deleting queue '{queue}' on vhost '{vhost}' ") + conditions + "..."),
    );
    let (client, queue) = (call.client()?, call.route("queues/{vhost}/{queue}"));
    let ready = client.get(&queue)?["messages_ready"].as_u64().unwrap_or(0);
    match client.delete(&queue.query("if-empty", if_empty).query("if-unused", if_unused)) {
        Err(Error::Refused(reason)) => Err(Error::Usage(reason)),
        other => other,
    }?;
    call.answer(&format!("Queue was successfully deleted with {ready} ready messages"))
}

fn definitions_file(call: &Call) -> Result<PathBuf> {
    if !call.text("--format").eq_ignore_ascii_case("json") {
        return Err(Error::Usage("the only --format is json".into()));
    }
    Ok(call.optional("file").unwrap_or(STANDARD_STREAM).into())
}

fn import(call: &mut Call) -> Result {
    let file = definitions_file(call)?;
    let source = if *file == *STANDARD_STREAM { "standard input" } else { "a file at \"{file}\"" };
    call.inform(&call.expand(&format!("Importing definitions in JSON from {source} ...")));
    call.client()?.import(None, &file, call.console)?;
    call.inform("Successfully imported the definitions.");
    Ok(())
}

fn export(call: &mut Call) -> Result {
    let file = definitions_file(call)?;
    if *file == *STANDARD_STREAM {
        call.mark_answered();
    } else {
        call.inform(&call.expand("Exporting definitions in JSON to a file at \"{file}\" ..."));
    }
    call.client()?.export(None, &file, call.console)
}
