//! Fetches a page of metrics, and reads it as strictly as Prometheus does.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::TcpStream;

use crate::fixtures::Site;
use crate::support::PATIENCE;

pub struct Scrape {
    /// By name and labels, as they are written.
    pub samples: BTreeMap<String, f64>,
}

impl Site {
    pub fn fetch_metrics(&self, path: &str, host: &str) -> String {
        let mut socket = TcpStream::connect(self.server.prometheus_addr().unwrap()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
            .write_all(format!("GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())
            .unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        response
    }

    #[track_caller]
    pub fn scrape(&self, path: &str) -> Scrape {
        let response = self.fetch_metrics(path, "localhost");
        let (head, page) = response.split_once("\r\n\r\n").unwrap();
        assert!(head.contains(" 200 OK") && head.contains("text/plain; version=0.0.4"), "{head}");
        Scrape::parse(page)
    }
}

impl Scrape {
    fn parse(page: &str) -> Self {
        let (mut samples, mut declared, mut current) = (BTreeMap::new(), BTreeSet::new(), "");
        for line in page.lines().filter(|line| !line.starts_with("# HELP ")) {
            if let Some(declaration) = line.strip_prefix("# TYPE ") {
                current = declaration.split_once(' ').unwrap().0;
                assert!(declared.insert(current), "{current} is declared twice");
                continue;
            }
            let (series, value) = line.rsplit_once(' ').expect(line);
            let suffix = series.split('{').next().unwrap().strip_prefix(current);
            assert!(matches!(suffix, Some("" | "_bucket" | "_sum" | "_count")), "stray {line}");
            let earlier = samples.insert(series.to_owned(), value.parse().expect(line));
            assert_eq!(earlier, None, "{series} is there twice");
        }
        Self { samples }
    }

    /// The one series that `name` stands for, with its labels or without.
    #[track_caller]
    pub fn get(&self, name: &str) -> f64 {
        let found = self.samples.iter().filter(|(series, _)| {
            series.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('{'))
        });
        match found.collect::<Vec<_>>()[..] {
            [(_, &value)] => value,
            ref others => panic!("{name} stands for {others:?}"),
        }
    }

    /// Each name follows `prefix`.
    #[track_caller]
    pub fn assert(&self, prefix: &str, expected: &[(&str, u32)]) {
        for &(name, value) in expected {
            assert_eq!(self.get(&format!("{prefix}{name}")), f64::from(value), "{prefix}{name}");
        }
    }

    pub fn series_of(&self, start: &str) -> Vec<&str> {
        self.samples.keys().map(String::as_str).filter(|name| name.starts_with(start)).collect()
    }
}
