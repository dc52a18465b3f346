//! Kernels of the second family's shapes whose loops are iterators, so that the transforms apply.

use super::super::Generator;
use super::super::loops::{ROW, Shape};
use super::super::signature::{PLACES, Role};
use super::super::types::{I32, Type, U32, USIZE};

pub const SHAPES: [(Shape, &[usize], &str); 4] = [
    (Generator::chained_rows, &[1], "Spread, Stage"),
    (Generator::chained_product, &[2], "Stage, Specialise"),
    (Generator::chained_window, &[1], "Specialise, Stage"),
    (Generator::chained_sparse, &[1], "Stage, Spread"),
];

impl Generator {
    /// Reduces `term`, made of the `p` and `q` of each of `pairs`, and names the result.
    fn reduced(&mut self, ty: &Type, pairs: &str, term: &str) -> String {
        let (result, zero) = (self.name("r"), format!("0 as {ty}"));
        let before = self.rng.pick(&[
            "",
            "",
            "",
            "",
            ".rev()",
            ".skip(1)",
            ".step_by(2)",
            ".take(17)",
        ]);
        let terms = format!("{pairs}{before}.map(|(p, q)| {term})");
        let value = match self.rng.below(12) {
            0 => format!("{terms}.fold({zero}, {ty}::max)"),
            1 => format!("{terms}.fold({zero}, |all, t| t - all)"),
            2 => format!("{terms}.filter(|t| *t > {zero}).sum::<{ty}>()"),
            3 => format!("{terms}.filter(|t| *t > {zero}).count() as {ty}"),
            4 => format!(
                "{terms}.enumerate().min_by(|s, t| s.1.partial_cmp(&t.1).unwrap()).map_or(0, |(k, _)| k) as {ty}"
            ),
            5 => format!("{terms}.position(|t| t > 1.9 as {ty}).unwrap_or(99) as {ty}"),
            6 => format!("{terms}.reduce({ty}::min).unwrap_or({zero})"),
            7 => format!("{{ let mut all = {zero}; for t in {terms} {{ all += t; }} all }}"),
            _ => format!("{terms}.sum::<{ty}>()"),
        };
        self.line(format!("let {result} = {value};"));
        result
    }

    /// Passes along a row, of which each uses the one before.
    fn chained_rows(&mut self, ty: &Type) -> String {
        let shape = [self.ends()[0], self.rng.between(20, 70)];
        let (x, weights) = (
            self.array(ty, Role::Input, &shape),
            self.array(ty, Role::Input, &shape[1..]),
        );
        let pairs = self.rng.pick(&[
            format!("{x}.row(i0).iter().zip({weights}.iter())"),
            format!("{x}.row(i0).iter().enumerate().map(|(k, p)| (p, {weights}[k]))"),
        ]);
        let mut result = self.reduced(ty, &pairs, "p * q");
        if self.rng.chance(50) {
            result = self.reduced(ty, &pairs, &format!("(p - {result}) * p"));
        }
        if self.rng.chance(50) {
            let y = self.array(ty, Role::Output(Vec::new()), &shape);
            self.line(format!(
                "for (k, p) in {x}.row(i0).iter().enumerate() {{ {y}[[i0, k]] = p * {result}; }}"
            ));
        }
        result
    }

    fn chained_product(&mut self, ty: &Type) -> String {
        let (ends, depth) = (self.ends(), self.rng.between(5, 50));
        let a = self.array(ty, Role::Input, &[ends[0], depth]);
        let pairs = if self.rng.chance(50) {
            let b = self.array(ty, Role::Input, &[ends[1], depth]);
            format!("{a}.row(i0).iter().zip({b}.row(i1).iter())")
        } else {
            let b = self.array(ty, Role::Input, &[depth, ends[1]]);
            format!("(0..{a}.shape()[1]).map(|k| ({a}[[i0, k]], {b}[[k, i1]]))")
        };
        self.reduced(ty, &pairs, "p * q")
    }

    fn chained_window(&mut self, ty: &Type) -> String {
        let side = self.rng.between(2, 30);
        let x = self.array(ty, Role::Input, &[self.ends()[0] + side - 1]);
        let filter = self.array(ty, Role::Input, &[side]);
        let pairs = self.rng.pick(&[
            format!("{x}[i0..i0 + {filter}.len()].iter().zip({filter}.iter())"),
            format!("{x}[i0..].iter().zip({filter}.iter())"),
            format!("{x}.iter().skip(i0).zip({filter}.iter())"),
        ]);
        self.reduced(ty, &pairs, "p * q")
    }

    fn chained_sparse(&mut self, ty: &Type) -> String {
        let (rows, index) = (self.ends()[0], Type::Int(self.rng.pick(&[U32, I32, USIZE])));
        let len = (rows + 4) * ROW;
        let starts = self.array(&index, Role::Starts(ROW), &[rows + 1]);
        let columns = self.array(&index, Role::Places, &[len]);
        let (values, x) = (
            self.array(ty, Role::Input, &[len]),
            self.array(ty, Role::Input, &[PLACES]),
        );
        self.line(format!("let start = {starts}[i0] as usize;"));
        self.line(format!("let end = start.max({starts}[i0 + 1] as usize);"));
        let pairs = self.rng.pick(&[
            format!("{values}[start..end].iter().zip({columns}[start..end].iter())"),
            format!("(start..end).map(|k| ({values}[k], {columns}[k]))"),
        ]);
        self.reduced(ty, &pairs, &format!("p * {x}[q as usize]"))
    }
}
