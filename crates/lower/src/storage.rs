//! Makes room for compound values, and reads and writes them scalar by scalar.

use wavelaunch_ir::{Access, Loop, Memory, Op, Private, Scalar, Stmt, Table, Value, flat};

use crate::place::LONGEST_SELECTED;
use crate::tree::{CHOICE, Place, Storage, Tree, map_fields};
use crate::{Flow, Lowering};

/// A longer run of equal values is stored with a loop.
const LONGEST_UNROLLED: usize = 64;

const A_COPY: &str = "\
    a kernel cannot change a value that was passed to it by reference, as each item has its own copy; \
    keep what changes in an `Array`";

impl Storage {
    /// The private arrays that it lies in.
    fn memories(&self) -> Vec<Memory> {
        match self {
            Self::Cell(access) => vec![access.memory],
            Self::List { element, .. } => element.memories(),
            Self::Record(fields) => fields.iter().flat_map(|(_, it)| it.memories()).collect(),
            _ => Vec::new(),
        }
    }
}

fn cell(memory: Memory, ty: Scalar) -> Storage {
    Storage::Cell(flat(memory, ty, Value::usize(0)))
}

impl Lowering<'_> {
    /// Room for values like `model`, with nothing in it yet.
    pub(crate) fn reserve(&mut self, model: &Tree) -> Storage {
        self.reserve_many(model, None)
    }

    /// `count` is how many there are, once inside a fixed array.
    fn reserve_many(&mut self, model: &Tree, count: Option<u32>) -> Storage {
        match (model, count) {
            (Tree::Scalar(value), None) => Storage::Var(self.code.var(value.ty())),
            (Tree::Scalar(value), Some(len)) => {
                let ty = value.ty();
                cell(self.code.private(Private { ty, len }), ty)
            }
            (Tree::Record(fields), _) => {
                Storage::Record(map_fields(fields, |part| self.reserve_many(part, count)))
            }
            (Tree::List(elements), _) if !elements.is_empty() && model.is_data() => {
                let count = count.unwrap_or(1) * elements.len() as u32;
                let element = Box::new(self.reserve_many(&elements[0], Some(count)));
                Storage::List {
                    len: elements.len(),
                    element,
                }
            }
            _ => Storage::Fixed(model.clone()),
        }
    }

    /// A new place that holds `value`.
    pub(crate) fn hold(&mut self, value: Tree, mutable: bool) -> Flow<Place> {
        let long = matches!(&value, Tree::List(all) if all.len() > LONGEST_SELECTED);
        if !(mutable || long && !value.is_constant()) {
            return Ok(Storage::Fixed(value).into());
        }
        let storage = self.reserve(&value);
        self.write(&storage, &value, true)?;
        if !mutable {
            self.unchanging.extend(storage.memories());
        }
        Ok(storage.into())
    }

    /// Tables that hold these constants, which have one type, as the elements of a fixed array.
    pub(crate) fn tabulate(&mut self, values: &[&Tree]) -> Storage {
        match values[0] {
            Tree::Scalar(first) => {
                let constants = values.iter().filter_map(|value| match value {
                    Tree::Scalar(Value::Constant(constant)) => Some(*constant),
                    _ => None,
                });
                let table = Table {
                    ty: first.ty(),
                    values: constants.collect(),
                };
                cell(self.code.table(table), first.ty())
            }
            Tree::Record(fields) => {
                let fields = fields.iter().enumerate().map(|(index, (name, _))| {
                    let column: Vec<_> = values.iter().map(|value| value.parts()[index]).collect();
                    (*name, self.tabulate(&column))
                });
                Storage::Record(fields.collect())
            }
            Tree::List(elements) if !elements.is_empty() => {
                let flat: Vec<_> = values.iter().flat_map(|value| value.parts()).collect();
                Storage::List {
                    len: elements.len(),
                    element: Box::new(self.tabulate(&flat)),
                }
            }
            other => Storage::Fixed(other.clone()),
        }
    }

    /// What `compute` gives if `guard` holds, and otherwise zeros.
    pub(crate) fn guarded(
        &mut self,
        guard: Value,
        compute: impl FnOnce(&mut Self) -> Flow<Tree>,
    ) -> Flow<Tree> {
        if guard == Value::bool(true) {
            return compute(self);
        }
        self.code.open();
        let value = compute(self)?;
        let mut vars = Vec::new();
        for scalar in value.scalars() {
            vars.push(self.code.var(scalar.ty()));
            self.code.assign(vars[vars.len() - 1], scalar);
        }
        let then = self.code.close();
        for var in &vars {
            self.code.assign(*var, Value::zero(var.ty));
        }
        self.code.branch(guard, then, Vec::new());
        let mut vars = vars.into_iter();
        Ok(value.map(&mut |scalar| vars.next().map_or(scalar, |var| self.code.read(var))))
    }

    pub(crate) fn load(&mut self, place: &Place) -> Flow<Tree> {
        match &place.storage {
            Storage::Fixed(value) => Ok(value.clone()),
            // A row is a value in Rust, which refers to its array.
            Storage::Row { .. } | Storage::Slice { .. } => {
                Ok(Tree::reference(place.clone(), false))
            }
            storage => self.guarded(place.guard, |this| this.read(storage)),
        }
    }

    pub(crate) fn store(&mut self, place: &Place, value: &Tree) -> Flow<()> {
        self.effects += 1;
        let write = |this: &mut Self| {
            this.write(&place.storage, value, false)
                .map(|()| Tree::UNIT)
        };
        self.guarded(place.guard, write).map(drop)
    }

    pub(crate) fn read(&mut self, storage: &Storage) -> Flow<Tree> {
        if let Storage::Fixed(value) = storage {
            return Ok(value.clone());
        }
        if let Some((whole, path)) = storage.packed() {
            return Ok(self.read_packed(whole, path));
        }
        if let Some(len) = storage.len() {
            let elements = (0..len).map(|index| {
                let element = self.nth(storage, Value::usize(index))?;
                self.read(&element)
            });
            return elements.collect::<Flow<_>>().map(Tree::List);
        }
        if let Storage::Chosen { index, lanes } = storage {
            return self.read_lane(*index, lanes);
        }
        if let Storage::Var(var) = storage {
            return Ok(self.code.read(*var).into());
        }
        if let Some(access) = self.leaf(storage) {
            return Ok(self.code.op(access.ty, Op::Load(access)).into());
        }
        let fields = storage
            .fields()
            .into_iter()
            .map(|(name, part)| Ok((name, self.read(&part)?)));
        fields.collect::<Flow<_>>().map(Tree::Record)
    }

    /// `first` is set when the storage was just reserved for this very value.
    pub(crate) fn write(&mut self, storage: &Storage, value: &Tree, first: bool) -> Flow<()> {
        match (storage, value) {
            _ if let Some((whole, path)) = storage.packed() => {
                self.write_packed(whole, path, value)
            }
            (_, Tree::List(all)) if storage.len().is_some_and(|len| len != all.len()) => {
                return self.refuse(CHOICE);
            }
            (Storage::Fixed(_), _) if first || value.is_data() && value.scalars().is_empty() => {}
            (Storage::Fixed(_), _) if value.is_data() => return self.refuse(A_COPY),
            (Storage::Cell(access), _) if self.unchanging.contains(&access.memory) => {
                return self.refuse(A_COPY);
            }
            (Storage::Fixed(_), _) => {
                return self.refuse(
                    "a kernel cannot assign arrays or choose between them at run time; index each \
                     array in its own branch",
                );
            }
            (Storage::Chosen { index, lanes }, _) => self.write_lane(*index, lanes, value)?,
            (Storage::Var(var), Tree::Scalar(value)) => self.code.assign(*var, *value),
            (_, Tree::Scalar(value)) => match self.leaf(storage) {
                Some(access) => self.code.push(Stmt::Store(access, *value)),
                None => return self.unsupported("store a number in a compound value"),
            },
            (_, Tree::List(elements)) => self.write_list(storage, elements, first)?,
            (_, Tree::Record(_)) => {
                for ((_, part), value) in storage.fields().iter().zip(value.parts()) {
                    self.write(part, value, first)?;
                }
            }
            _ => return self.unsupported("store anything but a plain value"),
        }
        Ok(())
    }

    fn write_list(&mut self, storage: &Storage, elements: &[Tree], first: bool) -> Flow<()> {
        let Some(model) = elements.first() else {
            return Ok(());
        };
        let scalars = model.scalars();
        if elements.len() * scalars.len() > LONGEST_UNROLLED
            && elements.iter().all(|element| element.scalars() == scalars)
        {
            let (label, counter) = (self.code.label(), self.code.temp(Scalar::Usize));
            self.code.open();
            let element = self.nth(storage, Value::Temp(counter))?;
            self.write(&element, model, first)?;
            let (start, end) = (Value::usize(0), Value::usize(elements.len()));
            let body = self.code.close();
            self.code
                .push(Stmt::Loop(Loop::counted(label, counter, start..end, body)));
            return Ok(());
        }
        for (index, value) in elements.iter().enumerate() {
            let element = self.nth(storage, Value::usize(index))?;
            self.write(&element, value, first)?;
        }
        Ok(())
    }

    /// The access to storage that is one scalar in memory.
    fn leaf(&mut self, storage: &Storage) -> Option<Access> {
        match storage {
            Storage::Cell(access) => Some(access.clone()),
            Storage::Element(element) => self.access(element),
            _ => None,
        }
    }
}
