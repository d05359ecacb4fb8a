//! Paging, filtering, sorting and columns.

use serde_json::{Value, json};

use crate::fixture::{Server, assert_has, column};

fn with_queues(names: impl Iterator<Item = String>) -> Server {
    let server = Server::start();
    let queues: Vec<_> = names.map(|name| json!({"name": name, "durable": true})).collect();
    server.post("definitions/%2F", json!({"queues": queues})).is(204);
    server
}

#[test]
fn pages_add_up_to_the_whole_list_in_either_direction() {
    let names: Vec<_> = (0..1234).map(|n| format!("q{n:04}")).collect();
    let server = with_queues(names.iter().cloned());
    assert_eq!(column(&server.read("queues"), "name"), json!(names));
    let paged = |query: &str| -> Vec<Value> {
        let page = |n| server.read(&format!("queues/%2F?page={n}&page_size=500&{query}"));
        let names = (1..=3).map(|n| column(&page(n)["items"], "name"));
        names.flat_map(|names| names.as_array().unwrap().clone()).collect()
    };
    assert_eq!(paged("sort=messages"), names);
    assert!(paged("sort=name&sort_reverse=true").iter().eq(names.iter().rev()));

    let last = json!({"page": 13, "page_size": 100, "page_count": 13, "item_count": 34});
    assert_has(&server.read("queues?page=13"), last);
    server.get("queues?page=14").fails(400, "page_out_of_range");
    for query in ["page=0", "page=x", "page=1&page_size=501", "page=18446744073709551615"] {
        server.get(&format!("queues?{query}")).is(400);
    }
}

#[test]
fn a_page_is_filtered_sorted_and_cut_to_its_columns() {
    let server = with_queues(["Orders", "orders.dead", "mail"].map(String::from).into_iter());
    ["mail", "mail", "orders.dead"].iter().for_each(|queue| _ = server.publish(queue, "m").is(200));
    let names = |query| column(&server.read(&format!("queues?page=1&{query}"))["items"], "name");
    assert_eq!(names("name=ORDERS"), json!(["Orders", "orders.dead"]));
    assert_eq!(names("name=%5Eorders%24&use_regex=true"), json!(["Orders"]));
    for sort in ["messages_ready", "message_bytes", "message_stats.publish"] {
        let query = format!("queues?sort={sort}&sort_reverse=true");
        assert_eq!(column(&server.read(&query), "name"), json!(["mail", "orders.dead", "Orders"]));
    }
    server.put("policies/%2F/p", json!({"pattern": "^O", "definition": {"max-length": 9}})).is(201);
    assert_eq!(names("sort=policy"), json!(["mail", "orders.dead", "Orders"]));
    let none = json!({"items": [], "filtered_count": 0, "total_count": 3, "page_count": 0});
    assert_has(&server.read("queues?page=1&name=zzz"), none);
    server.get("queues?page=1&name=(&use_regex=true").fails(400, "regular expression");

    let chosen = server.read("queues/%2F/mail?columns=name,name.x,message_stats.publish,none");
    assert_eq!(chosen, json!({"name": "mail", "message_stats": {"publish": 2}}));
}
