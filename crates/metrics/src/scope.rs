//! What a scrape asks for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint<'a> {
    /// `/metrics`: summed over objects.
    Aggregated,
    /// `/metrics/per-object`.
    PerObject,
    /// `/metrics/detailed`, with its query string as it was sent: any number of `family` and
    /// `vhost`.
    Detailed(&'a str),
}

pub(crate) enum Scope {
    Aggregated,
    PerObject,
    /// No `vhosts` stands for all.
    Detailed {
        families: Vec<String>,
        vhosts: Vec<String>,
    },
}

impl Scope {
    pub(crate) fn new(endpoint: Endpoint<'_>) -> Self {
        match endpoint {
            Endpoint::Aggregated => Self::Aggregated,
            Endpoint::PerObject => Self::PerObject,
            Endpoint::Detailed(query) => {
                let values = |wanted: &str| {
                    let pairs = form_urlencoded::parse(query.as_bytes());
                    pairs.filter(|(key, _)| key == wanted).map(|(_, value)| value.into()).collect()
                };
                Self::Detailed { families: values("family"), vhosts: values("vhost") }
            }
        }
    }

    /// The value of the label `rabbitmq_endpoint`.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Aggregated => "aggregated",
            Self::PerObject => "per-object",
            Self::Detailed { .. } => "detailed",
        }
    }

    pub(crate) fn is_aggregated(&self) -> bool {
        matches!(self, Self::Aggregated)
    }

    pub(crate) fn is_detailed(&self) -> bool {
        matches!(self, Self::Detailed { .. })
    }

    /// A family is a group of metrics, as `/metrics/detailed` names them.
    pub(crate) fn has_family(&self, family: &str) -> bool {
        !matches!(self, Self::Detailed { families, .. } if !families.iter().any(|f| f == family))
    }

    pub(crate) fn has_vhost(&self, vhost: &str) -> bool {
        let Self::Detailed { vhosts, .. } = self else { return true };
        vhosts.is_empty() || vhosts.iter().any(|wanted| wanted == vhost)
    }
}
