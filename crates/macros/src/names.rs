//! The names that the macros know, as lists with spaces between.

const PRIMITIVES: &str = "bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize bf16 f16 f32 f64";

pub const HEAP_TYPES: &str = "Vec Box String Rc Arc HashMap BTreeMap VecDeque";

/// The methods of `GroupItem` that wait for the group.
pub const WAITING: &str = "\
    barrier group_sum group_min group_max group_prefix_sum group_any group_all group_broadcast \
    subgroup_sum subgroup_min subgroup_max subgroup_prefix_sum subgroup_shuffle subgroup_ballot";

/// The standard traits that have a twin trait of the same name.
pub const STANDARD_TRAITS: &str = "\
    Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not PartialEq Default From AddAssign \
    SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign \
    ShrAssign";

/// A macro of one of these names would hide a derive.
pub const DERIVES: &str = "Arg Clone Copy Debug Default Element Eq Hash Ord PartialEq PartialOrd";

/// The methods that numbers, `Option`s and arrays have both in Rust and in kernels.
const BUILT_IN: &str = "\
    abs abs_diff acos acosh asin asinh atan atan2 atanh cast_signed cast_unsigned cbrt ceil \
    checked_abs checked_add checked_add_signed checked_add_unsigned checked_div checked_div_euclid \
    checked_ilog checked_ilog10 checked_ilog2 checked_isqrt checked_mul checked_neg \
    checked_next_multiple_of checked_next_power_of_two checked_pow checked_rem checked_rem_euclid \
    checked_shl checked_shr checked_signed_diff checked_sub checked_sub_signed \
    checked_sub_unsigned clamp cmp copysign cos cosh count_ones count_zeros div_ceil div_euclid \
    exp exp2 exp_m1 floor fract from_bits from_f32 hypot ilog ilog10 ilog2 is_finite is_infinite \
    is_multiple_of is_nan is_negative is_normal is_positive is_power_of_two is_sign_negative \
    is_sign_positive is_subnormal isqrt leading_ones leading_zeros ln ln_1p log log10 log2 max \
    midpoint min mul_add next_down next_multiple_of next_power_of_two next_up overflowing_abs \
    overflowing_add overflowing_add_signed overflowing_add_unsigned overflowing_div \
    overflowing_div_euclid overflowing_mul overflowing_neg overflowing_pow overflowing_rem \
    overflowing_rem_euclid overflowing_shl overflowing_shr overflowing_sub overflowing_sub_signed \
    overflowing_sub_unsigned partial_cmp pow powf powi recip rem_euclid reverse_bits rotate_left \
    rotate_right round round_ties_even saturating_abs saturating_add saturating_add_signed \
    saturating_add_unsigned saturating_div saturating_mul saturating_neg saturating_pow \
    saturating_sub saturating_sub_signed saturating_sub_unsigned signum sin sin_cos sinh sqrt \
    swap_bytes tan tanh to_bits to_degrees to_f32 to_f64 to_radians total_cmp trailing_ones \
    trailing_zeros trunc unbounded_shl unbounded_shr unsigned_abs wrapping_abs wrapping_add \
    wrapping_add_signed wrapping_add_unsigned wrapping_div wrapping_div_euclid wrapping_mul \
    wrapping_neg wrapping_pow wrapping_rem wrapping_rem_euclid wrapping_shl wrapping_shr \
    wrapping_sub wrapping_sub_signed wrapping_sub_unsigned \
    and_then copied expect filter is_none is_none_or is_some is_some_and map map_or map_or_else or \
    or_else then then_some unwrap unwrap_or unwrap_or_default unwrap_or_else zip is_empty len shape";

/// Those that kernels lack, apart from the families below and any that takes `&mut self`.
const LACKING: &str = "\
    and as_ref classify map_err ok_or_else to_be to_le to_ne_bytes to_string transpose unzip xor";

const FAMILIES: &str = "checked overflowing saturating strict unbounded wrapping";

const OPERATIONS: &str = "\
    abs add add_signed add_unsigned div div_euclid ilog ilog10 ilog2 isqrt mul neg \
    next_multiple_of next_power_of_two pow rem rem_euclid shl shr sub sub_signed sub_unsigned";

/// The built-ins that borrow what they are called on, and give an iterator over it.
pub const ITERATES: &str = "iter iter_mut windows chunks chunks_mut chunks_exact chunks_exact_mut";

/// Those that give a reference into it.
pub const LENDS: &str = "get get_mut first last split_first split_last split_at split_at_mut get_or_insert get_or_insert_with";

/// Those that make an iterator of another.
pub const ADAPTS: &str = "\
    map filter filter_map flat_map flatten scan map_while take_while skip_while enumerate zip chain cycle \
    rev skip take step_by copied cloned clone";

/// Those of them that no option or array has.
pub const ONLY_ADAPTS: &str =
    "filter_map flat_map map_while take_while skip_while enumerate rev step_by";

/// The others of iterators and options whose result may hold what their receiver or arguments did.
pub const FINDS: &str = "\
    into_iter fold next nth find find_map reduce min max min_by max_by min_by_key max_by_key into_option \
    unwrap expect unwrap_or unwrap_or_else map_or map_or_else and_then or or_else then then_some";

/// Those that change a list or an option.
pub const CHANGES: &str = "\
    iter_mut chunks_mut chunks_exact_mut get_mut split_at_mut swap fill reverse rotate_left rotate_right \
    copy_from_slice sort sort_by sort_by_key sort_unstable sort_unstable_by replace get_or_insert \
    get_or_insert_with";

/// Those of lists that do not.
pub const READS_A_LIST: &str = "\
    iter windows chunks chunks_exact len is_empty get first last split_first split_last split_at contains starts_with \
    partition_point try_into";

/// Whether the result of a built-in may hold what its receiver or arguments did.
pub fn passes_on(method: &syn::Ident) -> bool {
    lists(ADAPTS, method) && !lists("copied cloned", method) || lists(FINDS, method)
}

pub fn lists(names: &str, name: impl ToString) -> bool {
    let name = name.to_string();
    names.split(' ').any(|listed| listed == name)
}

pub fn is_primitive(name: &syn::Ident) -> bool {
    lists(PRIMITIVES, name)
}

pub fn is_built_in(name: &str) -> bool {
    lists(BUILT_IN, name)
}

/// Whether Rust's numbers or `Option`s have this method, and kernels do not.
pub fn is_lacking(name: &str) -> bool {
    let in_family = name
        .split_once('_')
        .is_some_and(|(family, operation)| lists(FAMILIES, family) && lists(OPERATIONS, operation));
    in_family && !is_built_in(name) || lists(LACKING, name)
}
