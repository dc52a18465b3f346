//! `#[kernel]`, `#[device]` and the derives.
//!
//! The macros infer no types. They rewrite a function into its *twin*: the code that the CPU runs,
//! with zero-sized *slots* threaded through it. rustc infers each slot's type, and the twin returns
//! a zero-sized *describer* beside its value. From that type alone, and a static copy of the
//! function's syntax, the library builds the IR without running the body.
//!
//! A free function's twin is `name::device`, on a struct of the same name, so that it follows
//! `use`. A method's twin is `device_name`, so that rustc resolves it as it would the method.
//! `docs/contributing/macros.md` has an example.

mod accesses;
mod arg;
mod body;
mod bounds;
mod check;
mod closure_params;
mod derives;
mod device;
mod element;
mod hidden;
mod host_closure;
mod kernel;
mod marker;
mod names;
mod passing;
mod signature;
mod twin;
mod variants;

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::quote_spanned;
use syn::parse_macro_input;

/// Makes a function a kernel.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expanded(kernel::expand(options.into(), parse_macro_input!(item)))
}

/// Lets kernels call a function, or the methods of an `impl` block or trait.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expanded(device::expand(options.into(), parse_macro_input!(item)))
}

/// A kernel with no name.
#[proc_macro]
pub fn each(closure: TokenStream) -> TokenStream {
    expanded(host_closure::each(&parse_macro_input!(closure)))
}

/// A closure for a kernel's `impl Fn` parameter.
#[proc_macro]
pub fn device_fn(closure: TokenStream) -> TokenStream {
    expanded(host_closure::device_fn(&parse_macro_input!(closure)))
}

/// On a trait or `impl` in `core`: makes each method a derived built-in. It is as `#[device]`, but
/// only the twin is kept, and a fault in it is reported at the line that called it.
///
/// A trait's `#[derived(where Self: Int)]` goes on each of its methods. That lets the trait be a
/// supertrait of `Int`, whose methods rustc then prefers on a `T: Int` to any others in scope.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn derived(bounds: TokenStream, item: TokenStream) -> TokenStream {
    expanded(device::derived(
        parse_macro_input!(bounds),
        parse_macro_input!(item),
    ))
}

/// Lets a plain struct or an enum be an argument, a local or an array's element.
#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    expanded(element::expand(&parse_macro_input!(item)))
}

/// Bundles arrays and values into one parameter of a kernel.
#[proc_macro_derive(Arg)]
pub fn derive_arg(item: TokenStream) -> TokenStream {
    expanded(arg::expand(&parse_macro_input!(item)))
}

fn expanded(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The module that generated code calls into, placed where its errors should point.
fn support(span: Span) -> proc_macro2::TokenStream {
    quote_spanned!(span=> ::wavelaunch::__private)
}

/// An error that underlines all of `tokens`.
fn refuse<T>(tokens: impl quote::ToTokens, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(syn::Error::new_spanned(tokens, message))
}
