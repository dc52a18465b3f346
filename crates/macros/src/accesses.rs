//! Detects kernels with so many distinct indices that LLVM would take long to optimise them.
//!
//! Only the kernel's own body is seen, so indices in `#[device]` functions are not counted.

use std::collections::HashSet;

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprIndex, ExprPath, Ident};

/// LLVM gives up vectorising a loop before it has this many accesses to tell apart.
const MANY: usize = 128;

/// Whether `body` has so many different indices into `params` that the optimiser should not study
/// how each follows the item's. Literal indices do not follow it, so they do not count.
pub fn are_many(body: &Block, params: &[&Ident]) -> bool {
    let mut accesses = Accesses {
        params,
        found: HashSet::new(),
        names: 0,
    };
    accesses.visit_block(body);
    accesses.found.len() > MANY
}

struct Accesses<'a> {
    params: &'a [&'a Ident],
    found: HashSet<String>,
    /// The names visited so far.
    names: usize,
}

impl Visit<'_> for Accesses<'_> {
    fn visit_expr_path(&mut self, _: &ExprPath) {
        self.names += 1;
    }

    fn visit_expr_index(&mut self, access: &ExprIndex) {
        visit::visit_expr(self, &access.expr);
        let before = self.names;
        visit::visit_expr(self, &access.index);
        if self.names > before
            && let Expr::Path(array) = &*access.expr
            && self.params.iter().any(|param| array.path.is_ident(*param))
        {
            self.found.insert(access.to_token_stream().to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A body with `count` statements, in each of which `#` is its number.
    fn many(count: usize, statement: &str) -> bool {
        let statements = (0..count).map(|n| statement.replace('#', &n.to_string()));
        let body = format!("{{ {} }}", statements.collect::<String>());
        are_many(&syn::parse_str(&body).unwrap(), &[&syn::parse_quote!(x)])
    }

    #[test]
    fn only_different_variable_indices_into_parameters_count() {
        assert!(many(MANY + 1, "sum += x[i + #];"));
        assert!(!many(MANY, "sum += x[i + #];"));
        assert!(!many(500, "sum += x[i] * #.5;"));
        assert!(!many(500, "sum += x[# + 1];"));
        assert!(!many(500, "sum += private[k + #];"));
    }
}
