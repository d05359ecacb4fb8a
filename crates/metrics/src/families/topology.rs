//! Virtual hosts and exchanges, which only the detailed endpoint lists.

use std::sync::Arc;

use leveret_broker::{Node, Vhost};

use crate::text::{Labels, Page};

pub(crate) fn write(page: &mut Page, node: &Node) {
    let scope = page.scope;
    if !scope.is_detailed() {
        return;
    }
    let mut vhosts = node.vhosts();
    vhosts.retain(|vhost| scope.has_vhost(vhost.name()));
    if scope.has_family("vhost_status") {
        page.metric("rabbitmq_cluster_vhost_status", "1 for each running virtual host");
        for vhost in &vhosts {
            page.sample(&Labels::new(&[("vhost", vhost.name())]), 1);
        }
    }
    if scope.has_family("exchange_names") {
        page.metric("rabbitmq_cluster_exchange_name", "1 for each exchange");
        write_exchanges(page, &vhosts, |_, _| 1);
    }
    if scope.has_family("exchange_bindings") {
        page.metric("rabbitmq_cluster_exchange_bindings", "Bindings from the exchange");
        write_exchanges(page, &vhosts, |vhost, name| vhost.bindings_from(name).len() as u64);
    }
}

fn write_exchanges(page: &mut Page, vhosts: &[Arc<Vhost>], read: fn(&Vhost, &str) -> u64) {
    for vhost in vhosts {
        for exchange in vhost.exchanges().iter().filter(|exchange| !exchange.name.is_empty()) {
            let (name, kind) = (exchange.name.as_str(), exchange.kind.name());
            let labels = [("vhost", vhost.name()), ("exchange", name), ("type", kind)];
            page.sample(&Labels::new(&labels), read(vhost, name));
        }
    }
}
