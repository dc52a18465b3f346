//! Calling a configuration's function, with its arguments between guard bands.

use std::ffi::c_void;
use std::ops::Range;
use std::slice;
use std::time::Instant;

use wavelaunch_tune::{Data, ElementType, Execution, FailureKind, Guard};

use super::Stop;
use crate::Result;
use crate::job::{Arg, Bytes};

pub type Entry = unsafe extern "C" fn(*const *mut c_void) -> f64;

/// Arrays are aligned for any vector instruction.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Block([u8; 64]);

/// One argument in memory.
pub struct Operand {
    element: ElementType,
    is_array: bool,
    read_only: bool,
    guard: Guard,
    initial: Bytes,
    /// Whether each verified run so far has left it as it started. It is `None` before the first.
    is_unchanged: Option<bool>,
    /// A band, the elements and another band.
    memory: Vec<Block>,
}

impl Operand {
    pub fn new(position: usize, arg: &Arg) -> Result<Operand> {
        let (initial, guard) = (
            arg.bytes(&arg.fill)?,
            Guard::new(position, arg.element.size()),
        );
        let size = initial.len() + 2 * guard.band().len();
        let mut operand = Operand {
            element: ElementType::scalar(arg.element.scalar()),
            is_array: arg.len.is_some(),
            read_only: arg.read_only,
            guard,
            initial,
            is_unchanged: None,
            memory: vec![Block([0; 64]); size.div_ceil(64)],
        };
        operand.restore(true);
        Ok(operand)
    }

    fn restore(&mut self, with_bands: bool) {
        let (band, size) = (self.guard.band(), size_of_val(&self.memory[..]));
        // SAFETY: blocks are bytes with no padding.
        let all: &mut [u8] =
            unsafe { slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), size) };
        let (before, rest) = all.split_at_mut(band.len());
        let (elements, after) = rest.split_at_mut(self.initial.len());
        if self.is_unchanged != Some(true) || *elements != *self.initial {
            elements.copy_from_slice(&self.initial);
        }
        if with_bands {
            before.copy_from_slice(band);
            after[..band.len()].copy_from_slice(band);
        }
    }

    /// The band before the elements, those, and the band after them.
    fn parts(&self) -> [&[u8]; 3] {
        let (band, size) = (self.guard.band().len(), size_of_val(&self.memory[..]));
        // SAFETY: blocks are bytes with no padding.
        let all: &[u8] = unsafe { slice::from_raw_parts(self.memory.as_ptr().cast(), size) };
        let (elements, after) = all[band..].split_at(self.initial.len());
        [&all[..band], elements, &after[..band]]
    }

    fn pointer(&mut self) -> *mut c_void {
        let band = self.guard.band().len();
        self.memory.as_mut_ptr().wrapping_byte_add(band).cast()
    }
}

/// One configuration's function, with its arguments. To the verifier, each array is an output.
pub struct Call<'a> {
    pub entry: Entry,
    pub returns_time: bool,
    pub operands: &'a mut [Operand],
}

impl Call<'_> {
    /// Calls the function on fresh inputs, and gives its time.
    pub fn time(&mut self) -> Result<f64, Stop> {
        let is_steady = |operand: &Operand| operand.read_only || operand.is_unchanged == Some(true);
        let written = self.operands.iter_mut().filter(|it| !is_steady(it));
        written.for_each(|operand| operand.restore(false));
        self.call()
    }

    fn call(&mut self) -> Result<f64, Stop> {
        let pointers: Vec<_> = self.operands.iter_mut().map(Operand::pointer).collect();
        let start = Instant::now();
        // SAFETY: the job promises that its arguments suit its function. If they do not, the harm
        // is to this worker alone.
        let milliseconds = unsafe { (self.entry)(pointers.as_ptr()) };
        let elapsed = start.elapsed().as_secs_f64();
        match self.returns_time {
            false => Ok(elapsed),
            true if (0.0..f64::INFINITY).contains(&milliseconds) => Ok(milliseconds / 1e3),
            true => Err(Stop::failed(
                FailureKind::WrongResult,
                format!("it gave a time of {milliseconds} ms"),
            )),
        }
    }

    /// The position of the array that is this output.
    fn position(&self, output: usize) -> usize {
        let mut arrays = (0..self.operands.len()).filter(|&at| self.operands[at].is_array);
        arrays.nth(output).expect("each array has one criterion")
    }
}

impl Execution for Call<'_> {
    type Error = wavelaunch::Error;

    fn run(&mut self) -> Result<(), Stop> {
        (self.operands.iter_mut()).for_each(|operand| operand.restore(true));
        self.call()?;
        for operand in (self.operands.iter_mut()).filter(|it| it.is_unchanged != Some(false)) {
            operand.is_unchanged = Some(*operand.parts()[1] == *operand.initial);
        }
        Ok(())
    }

    fn read(&self, output: usize) -> wavelaunch::Result<Data> {
        let operand = &self.operands[self.position(output)];
        Ok(Data::from_bytes(
            operand.element.clone(),
            operand.parts()[1],
        ))
    }

    fn read_part(&self, output: usize, bytes: Range<usize>) -> wavelaunch::Result<Data> {
        let operand = &self.operands[self.position(output)];
        Ok(Data::from_bytes(
            operand.element.clone(),
            &operand.parts()[1][bytes],
        ))
    }

    fn is_unchanged(&self, output: usize) -> bool {
        self.operands[self.position(output)].is_unchanged == Some(true)
    }

    fn breach(&self, output: usize) -> wavelaunch::Result<Option<String>> {
        let operand = &self.operands[self.position(output)];
        let [before, _, after] = operand.parts();
        Ok(operand.guard.breach(before, after))
    }

    fn start(&self, output: usize) -> wavelaunch::Result<Data> {
        let operand = &self.operands[self.position(output)];
        Ok(Data::from_bytes(operand.element.clone(), &operand.initial))
    }

    fn set_start(&mut self, output: usize, start: &Data) -> wavelaunch::Result<()> {
        let position = self.position(output);
        (self.operands[position].initial).copy_from_slice(&start.to_bytes());
        Ok(())
    }
}
