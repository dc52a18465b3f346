//! The page and the cache of a search that is still running.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::folder::Folder;

crate::cases!(they_follow_the_search_and_then_settle);

fn they_follow_the_search_and_then_settle() {
    let folder = Folder::new();
    let source = "#include <unistd.h>
float run(void) { while (cost == 3 && access(\"go\", F_OK)) usleep(1000); return cost; }";
    folder.write("k.c", source);
    let job =
        "[kernel]\nfile = 'k.c'\nname = 'run'\nreturns_time = true\n[params]\ncost = [1, 2, 3]";
    folder.write("job.toml", job);
    folder.write("c.json", "earlier");
    let mut command = folder.command("tune job.toml --html p.html --cache c.json");
    let mut search = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let page = || fs::read_to_string(folder.path("p.html")).unwrap_or_default();
    while !page().contains("has made 2 of its 3 trials") {
        assert_eq!(search.try_wait().unwrap(), None);
        sleep(Duration::from_millis(20));
    }
    assert!(page().contains("location.reload"));
    let entries = |text: &str| {
        let cache: Value = serde_json::from_str(text).unwrap();
        cache["cache"].as_object().unwrap().len()
    };
    let open = folder.read("c.json");
    assert_eq!(
        entries(&format!("{}}}}}", open.strip_suffix(',').unwrap())),
        2
    );

    assert_eq!(folder.read("c.json.old"), "earlier");

    folder.write("go", "");
    assert!(search.wait().unwrap().success());
    assert!(!page().contains("location.reload"));
    assert_eq!(entries(&folder.read("c.json")), 3);
    assert!(!folder.path("c.json.old").exists());
}
