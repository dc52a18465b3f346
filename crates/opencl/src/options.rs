//! Joins a user's options into the one string that OpenCL takes.

use std::fs::File;

pub(crate) struct Options {
    pub text: String,
    /// Each folder that goes by another name: that name, its own, and what keeps the other valid.
    aliases: Vec<(String, String, File)>,
}

impl Options {
    /// A folder with a space should go in quotes, but PoCL and Oclgrind then do not find it. So
    /// where the system can, it gets a name with no space, which suits every driver.
    pub fn new(words: &[String]) -> Self {
        let mut aliases = Vec::new();
        let word = |word: &String| {
            let folder = word.strip_prefix("-I");
            let Some(folder) = folder.filter(|path| path.contains(char::is_whitespace)) else {
                return word.clone();
            };
            match alias(folder) {
                Some((name, open)) => {
                    aliases.push((name.clone(), folder.to_owned(), open));
                    format!("-I{name}")
                }
                None => format!("-I \"{folder}\""),
            }
        };
        let text = words.iter().map(word).collect::<Vec<_>>().join(" ");
        Self { text, aliases }
    }

    /// A compiler's log, with the folders' own names.
    pub fn with_real_paths(&self, log: String) -> String {
        (self.aliases.iter()).fold(log, |log, (name, folder, _)| {
            log.replace(&format!("{name}/"), &format!("{folder}/"))
        })
    }
}

#[cfg(target_os = "linux")]
fn alias(folder: &str) -> Option<(String, File)> {
    use std::os::fd::AsRawFd;
    use std::path::Path;

    let open = Path::new(folder)
        .is_dir()
        .then(|| File::open(folder))?
        .ok()?;
    let name = format!("/proc/self/fd/{}", open.as_raw_fd());
    Path::new(&name).is_dir().then_some((name, open))
}

#[cfg(not(target_os = "linux"))]
fn alias(_: &str) -> Option<(String, File)> {
    None
}
