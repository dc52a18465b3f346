//! Refuses the kinds of function that cannot have a twin.

use syn::visit::{self, Visit};
use syn::{FnArg, GenericArgument, PathArguments, ReturnType, Signature, Type, TypeReference};

use crate::closure_params::is_closure;
use crate::refuse;
use crate::signature::{bare, last_segment};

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
        let mut host_array = HostArray(None);
        host_array.visit_type(&param.ty);
        if let Some(reference) = host_array.0 {
            let borrow = reference.mutability.map_or("&", |_| "&mut ");
            return refuse(
                reference,
                format!(
                    "`ArrayRef` is for functions on the host; write `{borrow}Array` here, for which a \
                     launch accepts an array or a view"
                ),
            );
        }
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

/// Finds a `&ArrayRef<T>` or `&mut ArrayRef<T>` in a type.
///
/// A macro sees only spelling, so it leaves `View` alone: that is a likely name for a user's own type.
struct HostArray<'a>(Option<&'a TypeReference>);

impl<'a> Visit<'a> for HostArray<'a> {
    fn visit_type_reference(&mut self, reference: &'a TypeReference) {
        if let Some(last) = last_segment(&reference.elem)
            && last.ident == "ArrayRef"
            && let PathArguments::AngleBracketed(generics) = &last.arguments
            && let Some(GenericArgument::Type(_)) = generics.args.first()
        {
            self.0.get_or_insert(reference);
        }
        visit::visit_type_reference(self, reference);
    }
}
