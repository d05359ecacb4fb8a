//! One run of a command: its arguments, its broker and its output.

use std::cell::OnceCell;
use std::path::Path;
use std::str::FromStr;

use clap::ArgMatches;
use serde_json::{Value, json};

use super::exit;
use super::parser::{Formatter, Options, Request};
use super::spec::{Action, Spec, VHOST_SCOPE, expand};
use crate::api::{Client, Route, route};
use crate::console::Console;
use crate::error::{Error, Result, found};
use crate::output::text::{plain, printable_json};

pub struct Call<'a, 'io> {
    pub options: Options,
    pub console: &'a mut Console<'io>,
    pub spec: &'static Spec,
    matches: ArgMatches,
    data_dir: &'a Path,
    client: OnceCell<Client>,
    /// With the JSON formatter, a command that has printed no result ends with a plain "ok".
    has_answered: bool,
}

impl<'a, 'io> Call<'a, 'io> {
    pub fn new(request: Request, data_dir: &'a Path, console: &'a mut Console<'io>) -> Self {
        let Request { spec, options, matches } = request;
        Self {
            options,
            console,
            spec,
            matches,
            data_dir,
            client: OnceCell::new(),
            has_answered: false,
        }
    }

    pub fn run(mut self) -> Result {
        if let Action::List(listing) = &self.spec.action {
            listing.chosen_items(&self)?;
        }
        for line in self.spec.banner.lines() {
            self.inform(&self.expand(line));
        }
        let outcome = match &self.spec.action {
            Action::Run(run) => run(&mut self),
            Action::List(listing) => listing.print(&mut self),
            Action::Delete(template) => self.client()?.delete(&self.route(template)),
        };
        if let Err(Error::NotFound(message)) = outcome {
            self.explain_absence(message)?;
        } else {
            outcome?;
        }
        if self.wants_json() && !self.has_answered {
            self.answer_json(json!({"node": self.node_name()?, "result": "ok"}))?;
        }
        Ok(())
    }

    /// The API says only that something is missing; the exit code depends on what.
    fn explain_absence(&mut self, message: String) -> Result {
        let client = self.client()?;
        let is_missing =
            |kind, name| Ok::<_, Error>(found(client.get(&route(&[kind, name])))?.is_none());
        let vhost = &self.options.vhost;
        let (code, message) = match self.optional("username").or(self.optional("--user")) {
            Some(user) if is_missing("users", user)? => {
                (self.spec.if_no_user, format!("User \"{user}\" does not exist"))
            }
            _ if self.spec.takes(VHOST_SCOPE) && is_missing("vhosts", vhost)? => {
                (self.spec.if_no_vhost, format!("Virtual host '{vhost}' does not exist"))
            }
            _ => match self.spec.if_no_object {
                (exit::OK, _) => return Ok(()),
                (code, "") => (code, message),
                (code, template) => (code, self.expand(template)),
            },
        };
        if code != exit::OK {
            return Err(Error::Coded(code, message));
        }
        self.console.note(&message);
        Ok(())
    }

    /// A new client, which finds the broker anew.
    pub fn connect(&self) -> Result<Client> {
        let client = Client::new(&self.options.connect, self.data_dir)?;
        // Nodes are not called `rabbit` here, so only the host counts. A script must not stop or
        // change this broker in the belief that it is another.
        if let Some((_, wanted)) =
            self.options.node.as_deref().and_then(|node| node.split_once('@'))
        {
            let node = node_name(&client)?;
            let host = node.rsplit('@').next().unwrap_or_default();
            let is_same = wanted.split('.').next() == host.split('.').next() && !is_address(wanted);
            if !(wanted == host || is_same || (wanted == "localhost" && client.local().is_some())) {
                let advice = format!("this broker is {node}; to reach one on {wanted}, give --url");
                return Err(Error::Refused(advice));
            }
        }
        Ok(client)
    }

    pub fn client(&self) -> Result<Client> {
        match self.client.get() {
            Some(client) => Ok(client.clone()),
            None => self.connect().map(|client| self.client.get_or_init(|| client).clone()),
        }
    }

    pub fn node_name(&self) -> Result<String> {
        node_name(&self.client()?)
    }

    pub fn timeout_seconds(&self) -> u32 {
        self.options.connect.timeout.unwrap_or(Client::DEFAULT_TIMEOUT_SECONDS)
    }

    pub fn optional(&self, name: &str) -> Option<&str> {
        self.matches.try_get_one::<String>(name).ok().flatten().map(String::as_str)
    }

    pub fn text(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    pub fn many(&self, name: &str) -> Vec<String> {
        self.matches.try_get_many(name).ok().flatten().into_iter().flatten().cloned().collect()
    }

    pub fn switch(&self, name: &str) -> bool {
        matches!(self.matches.try_get_one(name), Ok(Some(true)))
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Result<N> {
        self.text(name).parse().map_err(|_| Error::Usage(format!("{name} must be a whole number")))
    }

    pub fn json(&self, name: &str) -> Result<Value> {
        serde_json::from_str(self.text(name))
            .map_err(|cause| Error::Refused(format!("Could not parse JSON document: {cause}")))
    }

    pub fn password(&mut self) -> Result<String> {
        let given = self.optional("secret").map(str::to_owned);
        self.console.password(given.as_deref())
    }

    pub fn expand(&self, template: &str) -> String {
        expand(template, |name| match name {
            "vhost" => self.options.vhost.clone(),
            "timeout" => self.timeout_seconds().to_string(),
            _ => self.many(name).join(", "),
        })
    }

    pub fn route(&self, template: &str) -> Route {
        let segments: Vec<String> =
            template.split('/').map(|segment| self.expand(segment)).collect();
        route(&segments.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn wants_json(&self) -> bool {
        self.options.formatter == Formatter::Json
    }

    /// An informational line. The work goes on even if nobody reads it.
    pub fn inform(&mut self, line: &str) {
        if !(self.options.quiet || self.options.silent || self.wants_json()) {
            let _ = self.console.line(line);
        }
    }

    /// The command's result, which `--quiet` keeps.
    pub fn answer(&mut self, text: &str) -> Result {
        if !self.wants_json() {
            return self.console.line(text);
        }
        let mut answer = json!({"result": "ok", "value": text});
        if self.client.get().is_some() {
            answer["node"] = self.node_name()?.into();
        }
        self.answer_json(answer)
    }

    pub fn answer_json(&mut self, value: Value) -> Result {
        self.mark_answered();
        self.console.write_line(&printable_json(&value.to_string()))
    }

    pub fn mark_answered(&mut self) {
        self.has_answered = true;
    }
}

fn is_address(host: &str) -> bool {
    host.parse::<std::net::IpAddr>().is_ok()
}

fn node_name(client: &Client) -> Result<String> {
    match client.local() {
        Some(access) => Ok(access.node.clone()),
        None => Ok(plain(&client.get(&route(&["overview"]))?["node"])),
    }
}
