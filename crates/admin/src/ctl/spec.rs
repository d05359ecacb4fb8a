//! The description of one command, from which its parser, help and banner are made.

use super::call::Call;
use super::exit;
use super::listing::Listing;
use crate::error::Result;

pub enum Action {
    Run(fn(&mut Call) -> Result),
    List(Listing),
    /// Deletes the object at this route, a template like the banner.
    Delete(&'static str),
}

pub struct Spec {
    /// The name, then: `required`, `optional?`, `many*`, `--switch`, `--option=default`.
    /// A command that works within a virtual host lists `--vhost`.
    pub syntax: &'static str,
    /// `{name}` stands for the argument or option of that name.
    pub banner: &'static str,
    pub action: Action,
    pub if_no_user: u8,
    pub if_no_vhost: u8,
    pub if_no_object: (u8, &'static str),
}

pub const VHOST_SCOPE: &str = "--vhost";

impl Spec {
    const fn new(syntax: &'static str, banner: &'static str, action: Action) -> Self {
        Self {
            syntax,
            banner,
            action,
            if_no_user: exit::NO_USER,
            if_no_vhost: exit::BAD_DATA,
            if_no_object: (exit::UNAVAILABLE, ""),
        }
    }

    pub const fn run(
        syntax: &'static str,
        banner: &'static str,
        run: fn(&mut Call) -> Result,
    ) -> Self {
        Self::new(syntax, banner, Action::Run(run))
    }

    pub const fn list(syntax: &'static str, banner: &'static str, listing: Listing) -> Self {
        Self::new(syntax, banner, Action::List(listing))
    }

    pub const fn delete(syntax: &'static str, banner: &'static str, route: &'static str) -> Self {
        Self::new(syntax, banner, Action::Delete(route))
    }

    pub const fn if_no_user(mut self, code: u8) -> Self {
        self.if_no_user = code;
        self
    }

    pub const fn if_no_vhost(mut self, code: u8) -> Self {
        self.if_no_vhost = code;
        self
    }

    pub const fn if_no_object(mut self, code: u8, message: &'static str) -> Self {
        self.if_no_object = (code, message);
        self
    }

    pub fn name(&self) -> &'static str {
        self.syntax.split_once(' ').map_or(self.syntax, |(name, _)| name)
    }

    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.syntax.split(' ').skip(1)
    }

    pub fn takes(&self, word: &str) -> bool {
        self.words().any(|taken| taken == word)
    }
}

/// Fills in each `{name}`. What is filled in is not searched again.
pub fn expand(template: &str, value_of: impl Fn(&str) -> String) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, (name, after))) =
        rest.split_once('{').and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
    {
        text.push_str(before);
        text.push_str(&value_of(name));
        rest = after;
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_a_value_stay_text() {
        assert_eq!(expand("to {a} in {b}.", |name| format!("{{b}}{name}")), "to {b}a in {b}b.");
    }
}
