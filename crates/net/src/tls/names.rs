//! The names in a certificate, spelt as RabbitMQ spells them, since users are named after them.

use std::net::IpAddr;

use rustls::pki_types::CertificateDer;
use x509_parser::asn1_rs::{Any, Tag};
use x509_parser::prelude::{
    AttributeTypeAndValue, FromDer, GeneralName, X509Certificate, X509Name,
};

use crate::{LoginFrom, SanKind};

const ATTRIBUTE_LABELS: [(&str, &str); 17] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.4", "SN"),
    ("2.5.4.5", "SERIALNUMBER"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("2.5.4.12", "TITLE"),
    ("2.5.4.42", "GIVENNAME"),
    ("2.5.4.43", "INITIALS"),
    ("2.5.4.44", "GENERATIONQUALIFIER"),
    ("2.5.4.65", "PSEUDONYM"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
    ("1.2.840.113549.1.9.1", "EMAILADDRESS"),
];

pub(super) fn parse<'a>(der: &'a CertificateDer<'_>) -> Option<X509Certificate<'a>> {
    X509Certificate::from_der(der).ok().map(|(_, certificate)| certificate)
}

pub(super) fn is_issued_by(certificate: &CertificateDer<'_>, issuer: &CertificateDer<'_>) -> bool {
    parse(certificate)
        .zip(parse(issuer))
        .is_some_and(|(certificate, issuer)| certificate.issuer() == issuer.subject())
}

pub(super) fn is_self_issued(certificate: &CertificateDer<'_>) -> bool {
    is_issued_by(certificate, certificate)
}

pub(super) fn login(certificate: &X509Certificate<'_>, from: LoginFrom) -> Option<String> {
    let name = match from {
        LoginFrom::DistinguishedName => distinguished(certificate.subject()),
        LoginFrom::CommonName => {
            let names = certificate.subject().iter_common_name();
            join(names.map(|name| text(name.attr_value())), ",")
        }
        LoginFrom::SubjectAlternativeName { kind, index } => {
            let names = &certificate.subject_alternative_name().ok()??.value.general_names;
            names.iter().filter_map(|name| alternative(name, kind)).nth(index)?
        }
    };
    name.filter(|name| !name.is_empty())
}

/// RFC 4514: the last part comes first. `None` if some part is not text.
pub(super) fn distinguished(name: &X509Name<'_>) -> Option<String> {
    let parts: Vec<_> = name.iter_rdn().map(|part| join(part.iter().map(attribute), "+")).collect();
    join(parts.into_iter().rev(), ",")
}

fn join(parts: impl Iterator<Item = Option<String>>, separator: &str) -> Option<String> {
    Some(parts.collect::<Option<Vec<_>>>()?.join(separator))
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> Option<String> {
    let oid = attribute.attr_type().to_id_string();
    let label = ATTRIBUTE_LABELS.iter().find(|(known, _)| *known == oid);
    let mut written = format!("{}=", label.map_or(oid.as_str(), |(_, label)| label));
    let value = text(attribute.attr_value())?;
    for (index, byte) in value.bytes().enumerate() {
        let is_special = b"\"+,;<>\\".contains(&byte)
            || (index == 0 && b"# ".contains(&byte))
            || (index + 1 == value.len() && byte == b' ');
        match byte {
            _ if is_special => written.extend(['\\', byte.into()]),
            b' '..b'~' => written.push(byte.into()),
            _ => written += &format!("\\{byte:02X}"),
        }
    }
    Some(written)
}

fn text(value: &Any<'_>) -> Option<String> {
    match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::NumericString => {
            String::from_utf8(value.data.to_vec()).ok()
        }
        Tag::TeletexString => Some(value.data.iter().copied().map(char::from).collect()),
        Tag::BmpString => value.clone().bmpstring().ok().map(|text| text.string()),
        Tag::UniversalString => value.clone().universalstring().ok().map(|text| text.string()),
        _ => None,
    }
}

/// `None` for a name of another kind, and `Some(None)` for one that cannot be read.
fn alternative(name: &GeneralName<'_>, kind: SanKind) -> Option<Option<String>> {
    match (kind, name) {
        (SanKind::Dns, GeneralName::DNSName(name))
        | (SanKind::Email, GeneralName::RFC822Name(name))
        | (SanKind::Uri, GeneralName::URI(name)) => Some(Some((*name).to_owned())),
        (SanKind::Ip, GeneralName::IPAddress(bytes)) => Some(ip_address(bytes)),
        (SanKind::OtherName, GeneralName::OtherName(_, tagged)) => Some(other_name(tagged)),
        _ => None,
    }
}

fn ip_address(bytes: &[u8]) -> Option<String> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(|ip| ip.to_string())
}

fn other_name(tagged: &[u8]) -> Option<String> {
    let (_, wrapper) = Any::from_der(tagged).ok()?;
    text(&Any::from_der(wrapper.data).ok()?.1)
}
