//! The limits that a kernel has on every device.
//!
//! Past them, some driver fails in its own words, or the stack of a thread overflows. The CPU runs
//! a kernel only once it has been lowered, so they guard that too.

use wavelaunch_ir::{Body, Error};

use crate::{Flow, Lowering, Param, Type};

/// Bytes in one value, and in all the private arrays that are indexed at run time.
const MAX_PRIVATE_BYTES: u64 = 32 << 10;
/// Bytes in one constant, and in all those that are indexed at run time. OpenCL promises 64 KiB,
/// of which a driver's own functions take some.
pub const MAX_CONSTANT_BYTES: u64 = 60 << 10;
/// Blocks inside blocks. WGSL allows 127, and the passes may more than double them.
const MAX_NESTING: usize = 50;
/// Expressions inside expressions, each of which takes 9 KiB of stack in an unoptimised build.
const MAX_DEPTH: u32 = 160;

/// As [`Type::size`], for a type of any size, and with an enum as all of its variants' fields.
fn bytes(ty: &Type) -> u64 {
    match ty {
        Type::Scalar(scalar) => scalar.size().into(),
        Type::Struct { size, fields } => (fields.iter().map(|field| bytes(&field.ty)))
            .fold(0, u64::saturating_add)
            .max((*size).into()),
        Type::Array { element, len } => bytes(element).saturating_mul(*len as u64),
        Type::Enum { variants, .. } => (variants.iter().flat_map(|variant| &variant.fields))
            .map(|field| bytes(&field.ty))
            .fold(0, u64::saturating_add),
    }
}

/// Why a value, called `what`, is too large for an item to hold, if it is.
fn too_large(what: &str, ty: &Type, advice: &str) -> Option<String> {
    let bytes = bytes(ty);
    (bytes > MAX_PRIVATE_BYTES).then(|| {
        format!(
            "{what} takes {bytes} bytes, more than the {MAX_PRIVATE_BYTES} that an item can hold; \
             {advice}"
        )
    })
}

pub(crate) fn check_param(name: &str, param: &Param) -> Result<(), Error> {
    let refusal = match param {
        Param::Value(ty) => too_large(&format!("`{name}`"), ty, "pass it in an `Array`"),
        Param::Array { element, .. } => too_large(
            &format!("an element of `{name}`"),
            element,
            "give the array another axis instead",
        ),
        Param::Tuned(..) => None,
        Param::Bundle(fields) | Param::Closure(fields, _) => {
            let check = |(field, param): &(_, _)| check_param(&format!("{name}.{field}"), param);
            return fields.iter().try_for_each(check);
        }
        Param::Reference(inner) | Param::Optional(inner) => return check_param(name, inner),
    };
    refusal.map(Error::new).map_or(Ok(()), Err)
}

impl Lowering<'_> {
    /// Refuses a value, called `what`, that is too large for an item to hold.
    pub(crate) fn check_size(&mut self, what: &str, ty: &Type, advice: &str) -> Flow<()> {
        too_large(what, ty, advice).map_or(Ok(()), |message| self.refuse(message))
    }

    pub(crate) fn refuse_constant<T>(&mut self, ty: &Type) -> Flow<T> {
        self.refuse(format!(
            "a constant takes {} bytes, more than the {MAX_CONSTANT_BYTES} that a kernel can \
             hold; pass it in an `Array`",
            bytes(ty)
        ))
    }

    /// Opens a block for the user's code.
    pub(crate) fn open(&mut self) -> Flow<()> {
        if self.code.depth() >= MAX_NESTING {
            return self.refuse(format!(
                "branches and loops are nested more than the {MAX_NESTING} deep that a kernel \
                 allows, counting those around each call; leave early with `return` or `continue`"
            ));
        }
        self.code.open();
        Ok(())
    }

    /// Counts one more expression around what `evaluate` does.
    pub(crate) fn deeper<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        // A derived built-in is shallow, and the user cannot see its expressions.
        if self.depth >= MAX_DEPTH && !self.frame().is_builtin {
            return self.refuse(format!(
                "expressions and calls are nested more than the {MAX_DEPTH} deep that a kernel \
                 allows; give some of the inner ones a `let` of their own"
            ));
        }
        self.depth += 1;
        let result = evaluate(self);
        self.depth -= 1;
        result
    }
}

/// Refuses a body whose private arrays or tables are too large together.
pub(crate) fn check_memory(body: &Body) -> Result<(), Error> {
    let privates: u64 = (body.privates_in_use())
        .map(|private| u64::from(private.len) * u64::from(private.ty.size()))
        .sum();
    let tables: u64 = (body.tables.iter())
        .map(|table| table.values.len() as u64 * u64::from(table.ty.size()))
        .sum();
    let message = if privates > MAX_PRIVATE_BYTES {
        format!(
            "its fixed arrays take {privates} bytes together, more than the {MAX_PRIVATE_BYTES} \
             that an item can hold; lend them to helpers with `&`, or give each item a row of an \
             `Array`"
        )
    } else if tables > MAX_CONSTANT_BYTES {
        format!(
            "its constant arrays take {tables} bytes together, more than the {MAX_CONSTANT_BYTES} \
             that a kernel can hold; pass some of them in an `Array`"
        )
    } else {
        return Ok(());
    };
    Err(Error::new(message))
}
