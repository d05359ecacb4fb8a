//! Passwords, virtual hosts, and where a client comes from.

use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use amqprs::security::SecurityCredentials;
use leveret_core::access::{Hashing, PasswordHash};

use super::{assert_login_refused, assert_open_refused};
use crate::fixtures::{PASSWORD, Site, log_in};
use crate::support::raw::Handshake;
use crate::support::{Broker, Connection};

#[test]
fn a_wrong_password_an_unknown_user_and_an_empty_hash_are_refused_alike() {
    let site = Site::start();
    site.add_user("ann");
    site.add_user("certified");
    site.edit_user("certified", |user| user.password = PasswordHash::none());

    log_in("ann", PASSWORD).complete(&site);
    for (user, password) in [("ann", "wrong"), ("ann", ""), ("Ann", PASSWORD), ("certified", "")] {
        assert_login_refused(&site, log_in(user, password));
    }
}

#[test]
fn each_kind_of_hash_admits_its_password_by_either_mechanism() {
    let site = Site::start();
    site.add_user("ann");
    for hashing in [Hashing::Sha256, Hashing::Sha512, Hashing::Md5] {
        let password = format!("pässword for {}", hashing.name());
        site.edit_user("ann", |user| user.password = PasswordHash::new(&password, hashing));

        log_in("ann", &password).complete(&site);
        let credentials = SecurityCredentials::new_amqplain("ann", &password);
        Connection::open(site.login().clone().credentials(credentials)).channel().round_trip();
    }
}

#[test]
fn a_new_password_spares_open_connections() {
    let site = Site::start();
    site.add_user("ann");
    let open = site.channel_as("ann");

    site.edit_user("ann", |user| user.password = PasswordHash::new("new", Hashing::Sha256));

    open.round_trip();
    log_in("ann", "new").complete(&site);
    assert_login_refused(&site, log_in("ann", PASSWORD));
}

#[test]
fn a_failed_login_is_slowed_and_so_is_the_next_guess_even_if_it_is_right() {
    let site = Site::start();
    site.add_user("ann");
    let penalty = Duration::from_millis(500);

    let start = Instant::now();
    assert_login_refused(&site, log_in("ann", "wrong"));
    assert!(start.elapsed() >= penalty);

    let start = Instant::now();
    log_in("ann", PASSWORD).complete(&site);
    assert!(start.elapsed() >= penalty);
}

#[test]
fn a_vhost_must_exist_and_even_an_administrator_needs_an_entry_for_it() {
    let site = Site::start();
    let handshake = Handshake { virtual_host: "shop", ..Handshake::USUAL };
    assert_open_refused(&site, handshake, "vhost shop not found");

    site.node().put_vhost("shop", |_| ()).unwrap();
    assert_open_refused(&site, handshake, "access to vhost 'shop' refused for user 'guest'");

    site.edit_vhost("shop", |_| ());
    handshake.complete(&site);
}

#[test]
fn the_configured_default_user_replaces_guest() {
    let site = Site::with("default_user = ann\ndefault_pass = first\ndefault_vhost = shop");

    Handshake { virtual_host: "shop", ..log_in("ann", "first") }.complete(&site);
    assert_open_refused(&site, log_in("ann", "first"), "vhost / not found");
    assert_login_refused(&site, Handshake::USUAL);
}

/// A proxy on loopback that tells the broker that each client is at `client`.
fn proxy(site: &Site, client: &'static str) -> Broker {
    let (listener, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), site.address());
    let url = format!("amqp://guest:guest@{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for inner in listener.incoming().map(Result::unwrap) {
            let mut outer = TcpStream::connect(&upstream).unwrap();
            let header = format!("PROXY TCP4 {client} 127.0.0.1 40000 5672\r\n");
            outer.write_all(header.as_bytes()).unwrap();
            let back = (outer.try_clone().unwrap(), inner.try_clone().unwrap());
            for (mut from, mut to) in [(inner, outer), back] {
                thread::spawn(move || {
                    io::copy(&mut from, &mut to).ok();
                    to.shutdown(Shutdown::Write).ok();
                });
            }
        }
    });
    Broker::at(&url)
}

/// From a range that is kept for examples.
const ELSEWHERE: &str = "192.0.2.7";

#[test]
fn guest_is_kept_to_loopback_and_other_users_are_not() {
    let site = Site::with("proxy_protocol = true");
    site.add_user("ann");
    let remote = proxy(&site, ELSEWHERE);

    assert_login_refused(&remote, Handshake::USUAL);
    let _open = log_in("ann", PASSWORD).complete(&remote);
    assert_eq!(&*site.node().connections()[0].name, "192.0.2.7:40000 -> 127.0.0.1:5672");
    proxy(&site, "127.0.0.1").assert_serves();
}

#[test]
fn loopback_users_can_name_others_and_free_guest() {
    let site = Site::with(
        "proxy_protocol = true\nloopback_users.ann = true\nloopback_users.guest = false",
    );
    site.add_user("ann");
    let remote = proxy(&site, ELSEWHERE);

    remote.assert_serves();
    assert_login_refused(&remote, log_in("ann", PASSWORD));
    log_in("ann", PASSWORD).complete(&proxy(&site, "127.0.0.1"));
}

#[test]
fn a_client_that_goes_round_the_proxy_is_dropped() {
    let site = Site::with("proxy_protocol = true");
    assert_eq!(Handshake::USUAL.up_to_protocol_header(&site).rest(), b"");
}
