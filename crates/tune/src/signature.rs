//! Whether a kernel in C, or a language like it, takes the arguments that it is given.
//!
//! No driver checks this, and a kernel that reads an array of `i64` as `int` runs without a word. Only
//! a plain mistake is refused: a pointer to `void`, to a struct or to bytes takes any array, and
//! signs do not count. A parameter may pick a type, so a [`Misfit`] counts only if each of the
//! space's [`samples`] has it.

use std::collections::HashSet;
use std::fmt::Write;

use wavelaunch_ir::Scalar;
use wavelaunch_search::Space;

use crate::{Failure, Params, params_of};

/// What a message says when no configuration has the kernel, or takes the arguments.
pub const MISMATCH: &str = "the kernel cannot be called";

/// Whether a failure is one that every configuration would have, so that a search should end.
pub fn is_mismatch(failure: &Failure) -> bool {
    failure.message.contains(MISMATCH)
}

/// The type of an argument, or of a kernel's parameter. A vector, such as `float4`, has its lanes'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// Whether it is an array or a pointer.
    pub is_pointer: bool,
    /// That of its elements or its value, unless that is `void`, a struct or unknown.
    pub scalar: Option<Scalar>,
}

/// What happens to a value that is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// A driver copies its bytes. An address may be an integer.
    Copied,
    /// A compiler converts it.
    Converted,
}

impl Type {
    /// Reads a type as C and OpenCL C spell it, such as `const unsigned int *` or `float4*`.
    /// Gives `None` for a name that may stand for anything.
    pub fn parse(spelling: &str) -> Option<Self> {
        let stars = spelling.matches('*').count();
        let base = spelling.split(['*', '(', '[']).next().unwrap_or_default();
        let is_noise = |word: &&str| {
            let noise = [
                "const", "volatile", "restrict", "_Complex", "complex", "_Atomic",
            ];
            noise.contains(word)
        };
        let words: Vec<&str> = base.split_whitespace().filter(|w| !is_noise(w)).collect();
        let is_unsigned = words.contains(&"unsigned");
        let mut words = (words.iter()).map(|word| match *word {
            "_Float16" => "half",
            word => {
                let mut lanes = ["16", "2", "3", "4", "8"].into_iter();
                lanes.find_map(|n| word.strip_suffix(n)).unwrap_or(word)
            }
        });
        let scalar = words.try_fold(None, |so_far, word| {
            Some(Some(match (word, so_far) {
                ("int" | "signed" | "unsigned", Some(known)) => known,
                ("int" | "signed" | "unsigned", None) => Scalar::I32,
                ("char", _) => Scalar::I8,
                ("short", _) => Scalar::I16,
                ("long", Some(Scalar::F64)) | ("double", Some(_)) => return None,
                ("long", _) => Scalar::I64,
                ("uchar", _) => Scalar::U8,
                ("ushort", _) => Scalar::U16,
                ("uint", _) => Scalar::U32,
                ("ulong", _) => Scalar::U64,
                ("half", _) => Scalar::F16,
                ("float", _) => Scalar::F32,
                ("double", _) => Scalar::F64,
                _ => return None,
            }))
        });
        let scalar = scalar.flatten().filter(|_| stars < 2);
        (stars > 0 || scalar.is_some()).then_some(Self {
            is_pointer: stars > 0,
            scalar: scalar.map(|ty| if is_unsigned { ty.unsigned() } else { ty }),
        })
    }

    /// Whether an argument of this type may be passed for a parameter of the type `taken`.
    pub fn fits(self, taken: Self, passing: Passing) -> bool {
        let is_copied = passing == Passing::Copied;
        if self.is_pointer != taken.is_pointer {
            let value = if self.is_pointer { taken } else { self }.scalar;
            return value.is_none_or(|ty| is_copied && ty.is_int() && ty.size() == 8);
        }
        let (Some(given), Some(taken)) = (self.scalar, taken.scalar) else {
            return true;
        };
        if !self.is_pointer && !is_copied {
            return taken.is_float() || !given.is_float();
        }
        // Code that has no type for a half keeps it in a 16-bit integer.
        let is_alike = match given.size() {
            2 => given == taken || !(given.is_float() && taken.is_float()),
            _ => given.is_float() == taken.is_float(),
        };
        (is_alike && given.size() == taken.size()) || (self.is_pointer && taken.size() == 1)
    }
}

/// An argument that one configuration does not take.
#[derive(Clone, Debug)]
pub struct Misfit {
    /// Its place among the arguments.
    pub position: usize,
    /// Both types, and what to do.
    pub message: String,
}

impl Misfit {
    /// The misfit, if an argument of the type `given` is one for a parameter that is `spelt` so.
    pub fn of(
        position: usize,
        given: Type,
        taken: Type,
        spelt: &str,
        passing: Passing,
    ) -> Option<Self> {
        let what = match (given.is_pointer, given.scalar) {
            (true, Some(ty)) => format!("an array of {ty}"),
            (true, None) => "an array".to_owned(),
            (false, Some(ty)) => format!("a scalar of type {ty}"),
            (false, None) => "a value".to_owned(),
        };
        let (holds, advice) = match (taken.scalar, given.is_pointer && taken.is_pointer) {
            (Some(ty), true) => (
                format!(", which holds {ty}"),
                "convert the array, or change the kernel's type",
            ),
            _ => (String::new(), "change one of them"),
        };
        let message = format!(
            "argument {position} is {what}, and the kernel takes `{spelt}`{holds}; {advice}"
        );
        (!given.fits(taken, passing)).then_some(Self { position, message })
    }
}

/// A few configurations that between them have as many of the parameters' values as can be.
pub fn samples(space: &Space) -> Vec<Params> {
    const MOST: usize = 8;
    const CANDIDATES: u128 = 1000;
    // A large prime, so that the candidates do not keep step with any parameter.
    const STRIDE: u128 = 2_147_483_647;
    let size = space.size() as u128;
    let candidates = (0..size.min(CANDIDATES)).map(|k| (k * STRIDE % size) as usize);
    let values = |index| {
        let config = space.config(index);
        (0..space.parameters().len()).map(move |p| (p, config.position(p)))
    };
    let (mut seen, mut samples) = (HashSet::new(), Vec::new());
    let mut next = (size > 0).then_some(0);
    while let Some(index) = next.filter(|_| samples.len() < MOST) {
        samples.push(params_of(space.config(index)));
        seen.extend(values(index));
        let novelty = |index| (values(index).filter(|v| !seen.contains(v)).count(), index);
        let best = candidates.clone().map(novelty).max();
        next = best.filter(|best| best.0 > 0).map(|best| best.1);
    }
    samples
}

/// The types that [`assertions`] tell apart. The sizes guard against a macro such as `-Dfloat=double`.
const CPP_TYPES: [(&str, usize); 22] = [
    ("char", 1),
    ("signed char", 1),
    ("unsigned char", 1),
    ("short", 2),
    ("unsigned short", 2),
    ("int", 4),
    ("unsigned int", 4),
    ("long", 8),
    ("unsigned long", 8),
    ("long long", 8),
    ("unsigned long long", 8),
    ("float", 4),
    ("double", 8),
    // Only CUDA and HIP have the rest.
    ("float2", 8),
    ("float3", 12),
    ("float4", 16),
    ("double2", 16),
    ("int2", 8),
    ("int4", 16),
    ("uint2", 8),
    ("uint4", 16),
    ("half", 2),
];
const STANDARD_TYPES: usize = 13;

const MARK: &str = "wl_misfit ";

/// `wl_is<T, U>` says whether `T` is `U`, whatever is `const`. A pointer to rows is one to their elements.
/// `wl_nth` is the type of a function's parameter.
const TEMPLATES: &str = "
template <class wl_t> struct wl_bare { typedef wl_t wl_type; };
template <class wl_t> struct wl_bare<const wl_t> : wl_bare<wl_t> {};
template <class wl_t> struct wl_bare<volatile wl_t> : wl_bare<wl_t> {};
template <class wl_t> struct wl_bare<const volatile wl_t> : wl_bare<wl_t> {};
template <class wl_t> struct wl_bare<wl_t *> { typedef typename wl_bare<wl_t>::wl_type *wl_type; };
template <class wl_t, decltype(sizeof(0)) wl_n> struct wl_bare<wl_t (*)[wl_n]> : wl_bare<wl_t *> {};
template <class, class> struct wl_same { static const bool wl_yes = false; };
template <class wl_t> struct wl_same<wl_t, wl_t> { static const bool wl_yes = true; };
template <class wl_t, class wl_u> struct wl_is : wl_same<typename wl_bare<wl_t>::wl_type, wl_u> {};
template <class...> struct wl_list {};
template <int, class> struct wl_nth { typedef void wl_type; };
template <class wl_t, class... wl_a> struct wl_nth<0, wl_list<wl_t, wl_a...> > { typedef wl_t wl_type; };
template <int wl_n, class wl_t, class... wl_a> struct wl_nth<wl_n, wl_list<wl_t, wl_a...> > : wl_nth<wl_n - 1, wl_list<wl_a...> > {};
template <class> struct wl_parameters { typedef wl_list<> wl_type; };
template <class wl_r, class... wl_a> struct wl_parameters<wl_r (*)(wl_a...)> { typedef wl_list<wl_a...> wl_type; };
#ifdef __cpp_noexcept_function_type
template <class wl_r, class... wl_a> struct wl_parameters<wl_r (*)(wl_a...) noexcept> { typedef wl_list<wl_a...> wl_type; };
#endif
template <int, class> struct wl_check;
";

/// C++ that fails to compile if the function `entry` does not take one of these arguments, with a
/// log that [`asserted`] reads. Making a `wl_check<position, T>` checks an argument against any `T`.
pub fn assertions(entry: &str, given: &[Type], passing: Passing) -> String {
    // To a driver, a reference is a pointer.
    let (types, referred) = match passing {
        Passing::Copied => (&CPP_TYPES[..], "wl_t *"),
        Passing::Converted => (&CPP_TYPES[..STANDARD_TYPES], "wl_t"),
    };
    let mut text = format!(
        "{TEMPLATES}template <class wl_t> struct wl_bare<wl_t &> : wl_bare<{referred}> {{}};
template <class wl_t> struct wl_bare<wl_t &&> : wl_bare<{referred}> {{}};
typedef wl_parameters<decltype(&{entry})>::wl_type wl_all;\n"
    );
    for (position, given) in given.iter().enumerate() {
        let _ = writeln!(
            text,
            "template <class wl_t> struct wl_check<{position}, wl_t> {{"
        );
        for (&(name, size), star) in types.iter().flat_map(|ty| [(ty, ""), (ty, "*")]) {
            let taken = Type::parse(&format!("{name}{star}"));
            if taken.is_none_or(|taken| given.fits(taken, passing)) {
                continue;
            }
            let (before, own, after) = match name {
                "half" => ("#ifdef __CUDA_FP16_TYPES_EXIST__\n", "__half", "\n#endif"),
                _ => ("", name, ""),
            };
            let _ = writeln!(
                text,
                "{before}static_assert(sizeof({own}) != {size} || !wl_is<wl_t, {own}{star}>::wl_yes, \
                 \"{MARK}{position} {name}{star};\");{after}"
            );
        }
        let _ = writeln!(
            text,
            "}};\ntemplate struct wl_check<{position}, wl_nth<{position}, wl_all>::wl_type>;"
        );
    }
    text
}

/// The same in OpenCL C, for the parameters whose types a driver `spelt` by the name of a `typedef`.
/// It is empty if there are none. It needs a compiler that is built on Clang, as nearly all are.
pub fn typedef_assertions(spelt: &[String], given: &[Type]) -> String {
    const SCALARS: [&str; 10] = [
        "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double",
    ];
    const LANES: [(&str, u32); 6] = [("", 1), ("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16)];
    let mut text = String::new();
    for (position, (spelt, given)) in spelt.iter().zip(given).enumerate() {
        let (alias, star) = spelt.split_at(spelt.find('*').unwrap_or(spelt.len()));
        let is_known = Type::parse(spelt).is_some_and(|taken| taken.scalar.is_some());
        if is_known || alias == "void" || alias.trim().contains(' ') {
            continue;
        }
        let types = SCALARS
            .iter()
            .flat_map(|name| LANES.map(|lanes| (*name, lanes)));
        for (name, (suffix, lanes)) in types.chain([("half", LANES[0])]) {
            let own = format!("{name}{suffix}");
            let taken = Type::parse(&format!("{own}{star}"));
            let misfit = taken.filter(|&taken| !given.fits(taken, Passing::Copied));
            let Some(scalar) = misfit.and_then(|taken| taken.scalar) else {
                continue;
            };
            let exists = if name == "double" {
                "defined(cl_khr_fp64)"
            } else {
                "1"
            };
            let _ = writeln!(
                text,
                "#if {exists}\n_Static_assert(!__builtin_types_compatible_p({alias}, {own}) || \
                 sizeof({alias}) != {}, \"{MARK}{position} {own}{star};\");\n#endif",
                scalar.size() * lanes
            );
        }
    }
    text
}

/// The misfits that a compiler found in [`assertions`].
pub fn asserted(log: &str, given: &[Type], passing: Passing) -> Vec<Misfit> {
    // A compiler also quotes assertions that it cannot read, as when the function is misspelt.
    let failed = log.lines().filter(|line| line.contains("failed"));
    let misfits = failed.filter_map(|line| {
        let (position, rest) = line.split_once(MARK)?.1.split_once(' ')?;
        let (position, spelt): (usize, _) = (position.parse().ok()?, rest.split_once(';')?.0);
        let taken = Type::parse(spelt)?;
        Misfit::of(position, *given.get(position)?, taken, spelt, passing)
    });
    misfits.collect()
}
