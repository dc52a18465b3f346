//! Refuses the kinds of function that cannot have a twin.

use syn::{FnArg, ReturnType, Signature, Type};

use crate::closure_params::is_closure;
use crate::refuse;
use crate::signature::bare;

pub fn check(signature: &Signature) -> syn::Result<()> {
    if let Some(keyword) = signature.asyncness {
        return refuse(keyword, "code that runs on a device cannot be `async`");
    }
    if let syn::Safety::Unsafe(keyword) = signature.safety {
        return refuse(
            keyword,
            "code that runs on a device is safe Rust; remove `unsafe`",
        );
    }
    for input in &signature.inputs {
        let FnArg::Typed(param) = input else { continue };
        let ty = match bare(&param.ty) {
            Type::Reference(reference) => bare(&reference.elem),
            ty => ty,
        };
        match ty {
            _ if is_closure(ty, &signature.generics) => {}
            Type::ImplTrait(_) | Type::TraitObject(_) => {
                return refuse(
                    ty,
                    "name this type with a generic parameter, as in `fn f<M: Model>(m: M)`",
                );
            }
            Type::Reference(inner) if inner.mutability.is_some() => {
                return refuse(ty, "pass this `&mut` itself, not a reference to it");
            }
            _ => {}
        }
    }
    match &signature.output {
        ReturnType::Type(_, ty) if matches!(bare(ty), Type::Reference(_) | Type::ImplTrait(_)) => {
            refuse(
                ty,
                "a `#[device]` function returns a plain value of a named type, not a reference, a \
                 closure or an iterator",
            )
        }
        _ => Ok(()),
    }
}
