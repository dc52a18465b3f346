//! What the compiler sees for one configuration. The user's lines keep their numbers.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use wavelaunch_backend::Language;
use wavelaunch_search::Value;
use wavelaunch_tune::comments::Syntax;
use wavelaunch_tune::includes::included;
use wavelaunch_tune::text::words;
use wavelaunch_tune::{Params, options};

use super::spec::Spec;
use crate::{Error, Result};

pub(super) const BLOCK_SIZE: [&str; 3] = ["block_size_x", "block_size_y", "block_size_z"];
const GRID_SIZE: [&str; 3] = ["grid_size_x", "grid_size_y", "grid_size_z"];

/// What a parameter's name holds if it is the argument of a `#pragma unroll`.
const UNROLL: &str = "loop_unroll_factor";

/// The text and the entry point of one configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub source: String,
    pub entry: String,
}

impl Text {
    /// With more source at its end.
    pub fn and(&self, more: &str) -> Self {
        Self {
            source: self.source.clone() + more,
            entry: self.entry.clone(),
        }
    }

    /// Corrects the places in a log of NVIDIA's OpenCL compiler, which ignores `#line`.
    pub fn locate(&self, log: &str) -> String {
        let mut lines = (1..).zip(self.source.lines());
        let start = lines.find_map(|(number, line)| {
            Some((number, line.strip_prefix("#line 1 ")?.trim_matches('"')))
        });
        let corrected = |line: &str| {
            let (number, rest) = line.strip_prefix("<kernel>:")?.split_once(':')?;
            let (added, file): (usize, _) = start?;
            Some(format!(
                "{file}:{}:{rest}",
                number.parse::<usize>().ok()?.checked_sub(added)?
            ))
        };
        let lines = log
            .lines()
            .map(|line| corrected(line).unwrap_or_else(|| line.to_owned()));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// One name to define.
struct Define<'a> {
    name: &'a str,
    value: Value,
    is_param: bool,
}

impl Spec {
    /// Whether it may read files, which no cache would know to have changed.
    pub(super) fn reads_files(&self) -> bool {
        let names_a_file = |word: &String| {
            let flags = ["-include", "--include", "--pre-include", "-imacros", "-Wp,"];
            (flags.iter().any(|flag| word.starts_with(flag)) && !word.starts_with("--include-path"))
                || Path::new(options::path_in(word)).is_file()
        };
        // Fortran's `use` also starts lines of prose.
        let is_header = |name: Option<String>| name.is_none_or(|name| !name.ends_with(".mod"));
        included(&self.text).any(is_header)
            || self.text.contains("__has_include")
            || self.option_words().iter().any(names_a_file)
    }

    /// The options, as the compiler gets them.
    pub(super) fn option_words(&self) -> Vec<String> {
        self.macros_and_options().1
    }

    /// An OpenCL driver splits its options at every space, so `-DT=unsigned int` goes into the
    /// source instead. Quotes and escapes are left to the driver.
    fn macros_and_options(&self) -> (Vec<String>, Vec<String>) {
        if self.language != Language::OpenCl {
            return (Vec::new(), options::words(&self.options, Path::new(".")));
        }
        let words = options::split(&self.options, Path::new("."));
        words.into_iter().partition(|word| {
            let is_plain = !word.contains(['"', '\\', '\n', '\r']) && !word.contains("/*");
            word.starts_with("-D") && word.contains(char::is_whitespace) && is_plain
        })
    }

    /// `sizes` are those of the arguments, in bytes.
    pub(super) fn write(
        &self,
        params: &Params,
        threads: [u32; 3],
        groups: [u32; 3],
        sizes: &[usize],
    ) -> Result<Text> {
        let mut defines = Vec::new();
        for (name, value) in params {
            check(name, value)?;
            defines.push(Define {
                name,
                value: value.clone(),
                is_param: true,
            });
        }
        // A size that the code does not mention is left out, so that other sizes share its compile.
        let mentions = |part| {
            self.text.contains(part)
                || self.entry.contains(part)
                || self.options.iter().any(|option| option.contains(part))
        };
        let sides = BLOCK_SIZE
            .into_iter()
            .zip(threads)
            .filter(|_| mentions("block_size_") || self.reads_files());
        let counts = GRID_SIZE
            .into_iter()
            .zip(groups)
            .filter(|_| mentions("grid_size_"));
        for (name, value) in sides.chain(counts).chain([("kernel_tuner", 1)]) {
            if !self.defines_only_params && !params.iter().any(|(own, _)| own == name) {
                defines.push(Define {
                    name,
                    value: value.into(),
                    is_param: false,
                });
            }
        }
        Ok(match self.language {
            Language::Wgsl => Text {
                source: wgsl(&self.text, &defines),
                entry: self.entry.clone(),
            },
            _ => self.write_c(&defines, sizes),
        })
    }

    fn write_c(&self, defines: &[Define<'_>], sizes: &[usize]) -> Text {
        let is_cpp = self.language != Language::OpenCl;
        let spell = |value: &Value| {
            value
                .as_int()
                .map_or_else(|| value.to_string(), |n| n.to_string())
        };
        let value_of = |word: &str| Some(&defines.iter().find(|define| define.name == word)?.value);
        let mut source = String::new();
        for option in self.macros_and_options().0 {
            let (name, value) = option[2..].split_once('=').unwrap_or((&option[2..], "1"));
            let _ = writeln!(source, "#define {name} {value}");
        }
        for Define { name, value, .. } in defines {
            // A macro is not expanded inside a `#pragma`.
            let _ = match is_cpp && name.contains(UNROLL) {
                true => writeln!(source, "constexpr int {name} = {};", spell(value)),
                false => writeln!(source, "#define {name} {}", spell(value)),
            };
        }
        let _ = writeln!(source, "#line 1 \"{}\"", self.file());
        for line in self.text.lines() {
            let words: Vec<&str> = words(line).map(|(_, word)| word).take(3).collect();
            let is_off = line.trim_start().starts_with('#')
                && matches!(words[..], ["pragma", "unroll", name] if name.contains(UNROLL) && value_of(name) == Some(&Value::Int(0)));
            source += if is_off { "" } else { line };
            source.push('\n');
        }
        let names =
            words(&self.entry).filter_map(|(span, word)| Some((span, spell(value_of(word)?))));
        let entry = edit(&self.entry, names.collect());
        if is_cpp {
            source += &signature_check(&entry, sizes);
        }
        Text { source, entry }
    }

    /// What compile errors call the text.
    fn file(&self) -> String {
        let ending = match self.language {
            Language::Cuda => "cu",
            Language::Hip => "hip",
            Language::OpenCl => "cl",
            Language::Wgsl => "wgsl",
        };
        let stem = self.entry.split('<').next().unwrap_or_default();
        let name = self
            .file
            .clone()
            .unwrap_or_else(|| format!("{stem}.{ending}"));
        name.replace(|c: char| c.is_control() || c == '"', "_")
            .replace('\\', "/")
    }
}

/// Refuses what would not stay inside its own definition.
fn check(name: &str, value: &Value) -> Result<()> {
    if words(name).next().is_none_or(|(_, word)| word != name) || name.starts_with(char::is_numeric)
    {
        return Err(Error::invalid(format!(
            "the parameter {name:?} cannot be defined in source; name it with letters, digits and `_`"
        )));
    }
    match value.as_str() {
        Some(text)
            if text.contains(char::is_control)
                || text.trim_end().ends_with('\\')
                || text.contains("/*") =>
        {
            Err(Error::invalid(format!(
                "the value {text:?} of `{name}` would run past its own line; leave out line breaks, comments and a last `\\`"
            )))
        }
        _ => Ok(()),
    }
}

/// C++ that fails to compile unless the kernel's parameters have these sizes. A driver would read a
/// `double` as a `float`, or past the last argument, without a word.
fn signature_check(entry: &str, sizes: &[usize]) -> String {
    let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
    let (count, sizes) = (sizes.len(), sizes.join(", "));
    format!(
        "\n#line 1 \"arguments\"
template <int...> struct wl_sizes {{}};
template <class> struct wl_takes {{ typedef wl_sizes<{sizes}> wl_type; }};
template <class... wl_a> struct wl_takes<void (*)(wl_a...)> {{ typedef wl_sizes<int(sizeof(wl_a))...> wl_type; }};
template <class> struct wl_fits {{ static const bool wl_yes = false; }};
template <> struct wl_fits<wl_sizes<{sizes}> > {{ static const bool wl_yes = true; }};
static_assert(wl_fits<wl_takes<decltype(&{entry})>::wl_type>::wl_yes,
    \"the kernel does not take the {count} arguments that were bound, of {sizes} bytes; check their number and types\");
"
    )
}

/// WGSL has no macros. A number becomes a constant, in place of any `const` or `override` of its name
/// or else after the last line, and text takes the place of its name.
fn wgsl(text: &str, defines: &[Define<'_>]) -> String {
    let code = Syntax::Wgsl.without_comments(text);
    let words: Vec<_> = words(&code).collect();
    let (mut edits, mut tail) = (Vec::new(), String::new());
    for Define {
        name,
        value,
        is_param,
    } in defines
    {
        let uses = words.iter().filter(|(_, word)| word == name);
        let literal = match value {
            Value::Str(text) => {
                edits.extend(uses.map(|(span, _)| (span.clone(), text.to_string())));
                continue;
            }
            Value::Bool(truth) => truth.to_string(),
            number => number.to_string(),
        };
        let declared = words
            .windows(2)
            .find(|pair| matches!(pair[0].1, "const" | "override") && pair[1].1 == *name);
        match declared {
            Some([(_, "const"), _]) if !is_param => {}
            Some([(keyword, _), (span, _)]) => {
                let rest = code[span.end..].split(';').next().unwrap_or_default();
                let ty = rest
                    .split('=')
                    .next()
                    .unwrap_or_default()
                    .trim()
                    .replace('\n', " ");
                let whole = keyword.start..span.end + rest.len();
                let breaks = "\n".repeat(code[whole.clone()].matches('\n').count());
                edits.push((whole, format!("const {name}{ty} = {literal}{breaks}")));
            }
            _ if uses.count() > 0 => drop(write!(tail, "\nconst {name} = {literal};")),
            _ => {}
        }
    }
    edit(text, edits) + &tail
}

/// Replaces parts of a text. One that lies inside an earlier one is left out.
fn edit(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (span, new) in edits {
        if span.start >= done {
            edited += &text[done..span.start];
            edited += &new;
            done = span.end;
        }
    }
    edited + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tuner::Source;

    fn write(source: &Source, params: &[(&str, Value)]) -> Result<Text> {
        let params = params
            .iter()
            .map(|(name, value)| (name.to_string(), value.clone()));
        source
            .spec
            .write(&params.collect(), [64, 2, 1], [5, 6, 1], &[8, 4])
    }

    #[test]
    fn cuda_follows_kernel_tuners_conventions() {
        let text = "#pragma unroll loop_unroll_factor_k\r\n#pragma unroll loop_unroll_factor_m\nblock_size_y grid_size_x";
        let params = [
            ("T", "float".into()),
            ("on", true.into()),
            ("loop_unroll_factor_k", 0.into()),
            ("loop_unroll_factor_m", 4.into()),
        ];
        let Text { source, entry } =
            write(&Source::cuda(text, "sum<T, block_size_x>"), &params).unwrap();
        assert_eq!(entry, "sum<float, 64>");
        for part in [
            "#define T float\n#define on 1\n",
            "constexpr int loop_unroll_factor_m = 4;",
            "#define block_size_y 2\n#define block_size_z 1\n#define grid_size_x 5\n",
            "#define kernel_tuner 1\n#line 1 \"sum.cu\"\n\n#pragma unroll loop_unroll_factor_m\n",
        ] {
            assert!(source.contains(part), "{part} is not in {source}");
        }
    }

    #[test]
    fn sizes_that_are_not_mentioned_are_not_defined() {
        let text = write(&Source::opencl("", "k"), &[]).unwrap();
        assert_eq!(text.source, "#define kernel_tuner 1\n#line 1 \"k.cl\"\n");
        assert_eq!(
            text.locate("<kernel>:5:9: error\n x"),
            "k.cl:3:9: error\n x"
        );
    }

    #[test]
    fn what_may_read_a_file_is_kept_from_the_cache() {
        let reads = |text, option| Source::cuda(text, "k").options([option]).spec.reads_files();
        for text in [
            "# include <a.h>",
            "/* b */ #include A",
            "#embed \"a\"",
            "#if __has_include(<a>)",
        ] {
            assert!(reads(text, ""), "{text}");
        }
        for option in [
            "-include a.h",
            "-O3 --pre-include=a.h",
            "-imacros a.h",
            "@Cargo.toml",
        ] {
            assert!(reads("", option), "{option}");
        }
        assert!(!reads(
            "/* To be included:\nuse it well */",
            "-Iinclude -DN=1"
        ));
    }

    #[test]
    fn a_name_or_value_cannot_add_lines() {
        let source = Source::cuda("", "k");
        for param in [
            ("a b", 1.into()),
            ("", 1.into()),
            ("2a", 1.into()),
            ("a", "1\n#error".into()),
            ("a", "1\\".into()),
        ] {
            assert!(write(&source, &[param]).is_err());
        }
    }

    #[test]
    fn wgsl_gets_constants_and_keeps_its_lines() {
        let text =
            "// const tile is /* set\noverride tile: u32 =\n 2; /* é T */ var x: T; block_size_x";
        let params = [("tile", 8.into()), ("T", "f32".into())];
        let text = write(&Source::wgsl(text, "main"), &params).unwrap();
        let expected = "// const tile is /* set\nconst tile: u32 = 8\n; /* é T */ var x: f32; block_size_x\nconst block_size_x = 64;";
        assert_eq!(text.source, expected);
    }
}
