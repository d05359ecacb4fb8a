//! AMQP over TLS, client certificates and the mechanism EXTERNAL.

use amqprs::security::SecurityCredentials;
use leveret_core::access::PasswordHash;

use crate::fixtures::{Authority, Certificates, Site, named};
use crate::support::raw::{Handshake, PROTOCOL_HEADER, Socket};
use crate::support::{Broker, Connection, message};

const EXTERNAL: &str = "
ssl_options.verify = verify_peer
auth_mechanisms.1 = EXTERNAL
auth_mechanisms.2 = PLAIN
";

fn site(settings: &str) -> (Site, Authority) {
    let authority = Authority::new("root", None);
    let files = Certificates::signed_by(&authority);
    (Site::with(&(files.settings() + settings)), authority)
}

/// Whose connection it is, if the holder of a certificate for `name` gets in.
fn user_for(site: &Site, root: &Authority, signer: &Authority, name: &str) -> Option<String> {
    let address = site.server.amqp_tls_addr().unwrap();
    let mut login = root.login_at(address, Some(&signer.issue(named(name))));
    let _open =
        Connection::try_open(login.credentials(SecurityCredentials::new_external())).ok()?;
    let entry = site.node().connections().pop().unwrap();
    assert_eq!(entry.report().unwrap().mechanism, "EXTERNAL");
    Some(entry.user.to_string())
}

#[test]
fn large_messages_travel_both_ways_over_tls() {
    let (site, authority) = site("");
    let login = authority.login_at(site.server.amqp_tls_addr().unwrap(), None);
    let (queue, channel) = (site.queue(), Connection::open(&login).channel());
    let body: Vec<u8> = (0..=250).cycle().take(3 << 20).collect();

    let consumer = channel.consume(queue);
    channel.publish(message("", queue, body.clone()));

    assert!(consumer.next().body == body);
    assert_eq!(site.node().connections()[0].report().unwrap().tls.unwrap().0, "tlsv1.3");
}

#[test]
fn the_tls_port_says_nothing_in_the_clear() {
    let (site, _) = site("");
    let port = Broker::at(&format!("amqp://{}", site.server.amqp_tls_addr().unwrap()));
    let mut socket = Socket::connect(&port);

    socket.write(PROTOCOL_HEADER);

    const ALERT: u8 = 21;
    assert!(matches!(socket.rest()[..], [] | [ALERT, _, _, _, _, _, _]));
}

#[test]
fn verify_peer_needs_a_certificate_unless_that_is_waived() {
    for (waiver, admits_none) in [("", false), ("ssl_options.fail_if_no_peer_cert = false", true)] {
        let (site, root) = site(&format!("ssl_options.verify = verify_peer\n{waiver}"));
        let address = site.server.amqp_tls_addr().unwrap();
        let admits = |own| Connection::try_open(&root.login_at(address, own)).is_ok();
        let (trusted, foreign) =
            (root.issue(named("a")), Authority::new("root", None).issue(named("a")));

        assert_eq!([Some(&trusted), Some(&foreign), None].map(admits), [true, false, admits_none]);
    }
}

#[test]
fn external_logs_in_the_user_whom_a_trusted_certificate_names() {
    let (site, root) = site(&format!("{EXTERNAL}ssl_cert_login_from = common_name"));
    site.add_user("ann");
    site.edit_user("ann", |user| user.password = PasswordHash::none());

    assert_eq!(user_for(&site, &root, &root, "ann").as_deref(), Some("ann"));
    assert_eq!(user_for(&site, &root, &root, "stranger"), None);
    assert_eq!(user_for(&site, &root, &Authority::new("root", None), "ann"), None);
}

#[test]
fn external_takes_the_whole_subject_by_default() {
    let (site, root) = site(EXTERNAL);
    site.add_user("ann");
    assert_eq!(user_for(&site, &root, &root, "ann"), None);

    site.add_user("CN=ann");
    assert_eq!(user_for(&site, &root, &root, "ann").as_deref(), Some("CN=ann"));
}

#[test]
fn external_is_closed_to_a_client_without_a_certificate() {
    let (site, root) = site(&format!("{EXTERNAL}ssl_options.fail_if_no_peer_cert = false"));
    let mut login = root.login_at(site.server.amqp_tls_addr().unwrap(), None);
    assert!(Connection::try_open(login.credentials(SecurityCredentials::new_external())).is_err());

    let claim = Handshake { mechanism: "EXTERNAL", response: b"guest", ..Handshake::USUAL };
    let close = claim.up_to_start_ok(&site).close();
    assert_eq!(close.text, "COMMAND_INVALID - unknown authentication mechanism 'EXTERNAL'");
}
