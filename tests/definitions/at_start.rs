//! Definitions that the configuration names.

use std::fs;
use std::net::Ipv4Addr;

use leveret::Broker;
use leveret::config::{Config, HttpConfig};
use serde_json::json;
use tempfile::TempDir;

use crate::fixture::*;
use crate::moving::assert_is_shop;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: impl ToString) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.to_string()).unwrap();
    }

    fn config(&self, definitions: Option<&str>) -> Config {
        Config {
            amqp_listeners: vec![(Ipv4Addr::LOCALHOST, 0).into()],
            management: HttpConfig::default(),
            prometheus: HttpConfig::default(),
            data_dir: self.0.path().join("data"),
            definitions: definitions.map(|name| self.0.path().join(name)),
            ..Config::default()
        }
    }

    fn start(&self, definitions: Option<&str>) -> Site {
        Site(Broker::start(self.config(definitions)).unwrap())
    }
}

#[track_caller]
fn failure(config: Config) -> String {
    Broker::start(config).err().expect("the broker should not start").to_string()
}

#[test]
fn definitions_take_the_place_of_the_default_user_for_good() {
    let folder = Folder::new();
    folder.write("shop.json", shop());
    for definitions in [Some("shop.json"), Some("shop.json"), None] {
        let site = folder.start(definitions);
        assert_is_shop(&site);
        let export = site.export();
        assert_eq!(names(&export, "users"), ["clerk"]);
        assert_eq!(names(&export, "vhosts"), ["shop"]);
    }
}

#[test]
fn every_start_imports_again() {
    let folder = Folder::new();
    folder.write("shop.json", shop());
    assert!(folder.start(Some("shop.json")).node().delete_vhost("shop"));

    assert_is_shop(&folder.start(Some("shop.json")));
}

#[test]
fn a_folder_gives_its_json_files_in_order() {
    let folder = Folder::new();
    let name = |name| json!({"global_parameters": [{"name": "cluster_name", "value": name}]});
    folder.write("all/30-name.json", name("last"));
    folder.write("all/10-shop.json", shop());
    folder.write("all/20-queue.JSON", json!({"queues": [{"vhost": "shop", "name": "more"}]}));
    folder.write("all/README", "not JSON");
    folder.write("all/._10-shop.json", "not JSON");

    let site = folder.start(Some("all"));

    assert_eq!(site.node().cluster_name(), "last");
    assert_eq!(names(&site.export(), "queues"), ["dropped", "more", "orders"]);
}

#[test]
fn a_bad_file_fails_the_check_and_stops_the_start() {
    let folder = Folder::new();
    folder.write("all/1.json", shop());
    folder.write("all/2.json", "{\n\"queues\": [}");
    for (path, expected) in [("all", ["2.json", "line 2"]), ("gone", ["gone", "No such file"])] {
        let error = Broker::check(&folder.config(Some(path))).unwrap_err().to_string();
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        assert_eq!(failure(folder.config(Some(path))), error);
    }
    Broker::check(&folder.config(Some("all/1.json"))).unwrap();

    assert_eq!(names(&folder.start(None).export(), "users"), ["guest"]);
}

#[test]
fn too_many_vhosts_stop_the_start() {
    let folder = Folder::new();
    folder.write("two.json", json!({"vhosts": [{"name": "a"}, {"name": "a"}, {"name": "b"}]}));

    let error = failure(Config { vhost_max: Some(1), ..folder.config(Some("two.json")) });

    assert!(error.contains("two.json: vhost 'b'") && error.contains("raise vhost_max"), "{error}");
}

#[test]
fn an_unfinished_backup_is_not_started_from() {
    for leftover in ["data/incomplete-backup", "data/incomplete-backup/checkpoint"] {
        let folder = Folder::new();
        folder.write(leftover, "");

        let error = failure(folder.config(None));

        assert!(error.contains("incomplete-backup is left from a backup"), "{error}");
        assert_eq!(fs::read_dir(folder.config(None).data_dir).unwrap().count(), 1);
    }
}
